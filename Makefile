# Needs Go, make, and micromamba, mamba or conda. Every other tool is installed under .tools/.

BINARIES := ecs_service cfn_changeset helm k8s kustomize
HOST := $(shell go env GOHOSTOS)-$(shell go env GOHOSTARCH)
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
PLATFORM ?= $(HOST)
TARGET := $(subst _,-,$(subst /,-,$(PLATFORM)))
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)
PYTHON := .tools/main/bin/python
TARBALL := dist/gantry-deploy-$(shell sed -n 's/^version: //p' galaxy.yml).tar.gz
# The URL of the project's source, which Galaxy requires of a release.
export REPOSITORY ?=
PYTEST := $(PYTHON) -m pytest -n 2 --tarball=$(TARBALL)
NEWEST_ANSIBLE := .tools/newest/bin/ansible-playbook
ANSIBLES := .tools/oldest/.ready .tools/main/.ready $(NEWEST_ANSIBLE)
TESTBED := $(ANSIBLES) .tools/lint/.ready build/node

# One set of flags for builds and tests, so that they share Go's cache. The launcher uses the same.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath -buildvcs=false -tags=validator_novalidatefn
GO_BUILD := go build -ldflags='-s -w'
# Property tests draw the same cases on every run, unless given another seed.
export RAPID_SEED ?= 1
export RAPID_NOFAILFILE := true

# The race detector needs cgo, and so a C compiler. A machine without one gets conda-forge's.
SYSTEM_CC := $(shell command -v gcc || command -v clang)
RACE_TOOLS := $(if $(SYSTEM_CC),,.tools/cc/.ready)
RACE_CC := $(or $(SYSTEM_CC),$(CURDIR)/.tools/cc/bin/gcc)

.PHONY: build dist release docs demo quick test test-slow test-ansible test-faults test-arm64 fuzz bench lint cross clean debian FORCE
.NOTPARALLEL:

build: $(BINARIES:%=bin/%) bin/gate

bin/%: FORCE
	$(GO_BUILD) -o $@ ./modules/$*

# The testbed's stand-in node is a Go module of its own.
build/node: FORCE
	go build -C tests/testbed/node -o $(CURDIR)/$@

$(PLATFORMS:%=build/%): build/%: FORCE
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) $(GO_BUILD) -o $@/ $(BINARIES:%=./modules/%)

# The gate runs on the controller, so every tarball has it for every platform.
GATES := $(PLATFORMS:%=build/gates/%)
$(GATES): build/gates/%: FORCE
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) $(GO_BUILD) -o $@ ./modules/gate

ifeq ($(filter $(TARGET),$(PLATFORMS)),)
$(error PLATFORM must be one of $(PLATFORMS))
endif
PACKED := $(if $(filter $(HOST),$(TARGET)),bin,build/$(TARGET))

dist: $(if $(filter bin,$(PACKED)),build,$(PACKED)) $(GATES) .tools/main/.ready
	$(PYTHON) -m tools.dist --gates=build/gates dist $(TARGET)=$(PACKED)

release: cross .tools/main/.ready
	$(PYTHON) -m tools.dist --repository="$$REPOSITORY" --gates=build/gates --companions dist/release \
		$(foreach platform,$(PLATFORMS),$(platform)=build/$(platform))

cross: $(PLATFORMS:%=build/%) $(GATES)

docs: build
	go run ./tools/docgen

demo: dist $(if $(filter oldest newest,$(ANSIBLE)),$(ANSIBLES))
	PYTHONPATH=tests $(PYTHON) tests/demo.py $(TARBALL) '$(or $(ANSIBLE),main)'

# This needs only Go.
quick: build
	go run ./tools/docgen -check
	go test -short ./...

test: dist $(TESTBED) debian
	go run ./tools/docgen -check
	go test ./...
	$(PYTEST) -m 'not slow and not faults'

test-slow: dist $(TESTBED) $(RACE_TOOLS) debian
	CGO_ENABLED=1 CC=$(RACE_CC) go test -race -short ./...
	$(PYTEST) -m 'slow or faults'

test-ansible: dist $(TESTBED) debian
	$(PYTEST) --ansible='$(or $(ANSIBLE),ansible-playbook)'

test-faults: dist $(TESTBED)
	$(PYTEST) --all-faults -m faults

test-arm64: $(TESTBED) .tools/qemu/.ready
	$(MAKE) release PLATFORMS='$(sort $(HOST) linux-arm64)'
	tools/with-arm64.sh $(PYTHON) -m pytest tests/core/arm64.py

fuzz:
	tools/fuzz.sh

bench: dist
	PYTHONPATH=tests $(PYTHON) -m bench $(TARBALL) $(ONLY) $(if $(CHART),--chart='$(CHART)')

lint: .tools/lint/.ready
	tools/lint.sh

clean:
	rm -rf bin build dist

debian:
	tools/install-debian.sh

$(NEWEST_ANSIBLE): .tools/newest/.ready
	tools/newest-ansible.sh .tools/newest 2.22

.tools/%/.ready: tests/testbed/tools/%.yml
	$(if $(CONDA),,$(error the testbed needs micromamba, mamba or conda on PATH))
	rm -rf $(@D)
	$(CONDA) env create --quiet --yes --prefix $(CURDIR)/$(@D) --file $<
	touch $@
