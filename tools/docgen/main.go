// Command docgen writes every file that is derived from the modules' Go source: the pages that
// ansible-doc shows, the reference under docs/, meta/runtime.yml and the launcher's catalog.
//
// It runs in the project's root, after the binaries are built. With -check it changes nothing, and
// fails if a file is stale.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

const collection = "gantry.deploy"

var handWritten = []string{"plugins/action/__init__.py", "plugins/action/launcher.py"}

// A module is a binary's description of it, with what only the source tree knows.
type module struct {
	moduleutil.Description
	binary       string
	examples     string
	versionAdded string
	options      []entry
	returns      []entry
}

func main() {
	check := flag.Bool("check", false, "fail if a generated file is stale, and write nothing")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*check); err != nil {
		log.Fatal("docgen: ", err)
	}
}

func run(check bool) error {
	modules, err := loadModules()
	if err != nil {
		return err
	}
	files := map[string][]byte{
		"meta/runtime.yml":                  runtimeFile(modules),
		"plugins/plugin_utils/catalog.json": catalogFile(modules),
		"docs/modules/README.md":            referenceIndex(modules),
	}
	for _, m := range modules {
		files["plugins/modules/"+m.Name+".py"] = ansibleDocPage(m)
		files["plugins/action/"+m.Name+".py"] = []byte(launcherImport + lintEntry(m))
		files["docs/modules/"+m.Name+".md"] = referencePage(m)
	}
	for _, pattern := range []string{"plugins/modules/*.py", "plugins/action/*.py", "docs/modules/*.md"} {
		existing, _ := filepath.Glob(pattern)
		for _, path := range existing {
			if _, wanted := files[path]; !wanted && !slices.Contains(handWritten, path) {
				files[path] = nil
			}
		}
	}

	var stale []string
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if current, _ := os.ReadFile(path); bytes.Equal(current, files[path]) {
			continue
		}
		if check {
			stale = append(stale, path)
		} else if err := replace(path, files[path]); err != nil {
			return err
		}
	}
	if len(stale) > 0 {
		return fmt.Errorf("run make docs to renew %s", strings.Join(stale, ", "))
	}
	return nil
}

// replace writes the file, or removes it if it has no content.
func replace(path string, content []byte) error {
	if content == nil {
		return os.Remove(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}

func loadModules() ([]module, error) {
	released, err := loadReleases()
	if err != nil {
		return nil, err
	}
	var modules []module
	binaries, _ := filepath.Glob("bin/*")
	binaries = slices.DeleteFunc(binaries, func(path string) bool { return path == "bin/gate" }) // It holds no module.
	for _, path := range binaries {
		output, err := exec.Command(path, "--describe").Output()
		if err != nil {
			return nil, fmt.Errorf("%s --describe: %w", path, err)
		}
		var descriptions []moduleutil.Description
		if err := json.Unmarshal(output, &descriptions); err != nil {
			return nil, fmt.Errorf("%s --describe: %w", path, err)
		}
		source := newComments(filepath.Base(path))
		for _, description := range descriptions {
			m := module{Description: description, binary: source.binary}
			examples, err := os.ReadFile(filepath.Join("modules", m.binary, "examples", m.Name+".yml"))
			if err != nil {
				return nil, fmt.Errorf("module %s needs examples: %w", m.Name, err)
			}
			m.examples = strings.TrimPrefix(string(examples), "---\n")
			m.options = source.document(m.Options)
			m.returns = source.document(m.Returns)
			m.versionAdded = released.of("module " + m.Name)
			released.mark(m.options, "option "+m.Name, m.versionAdded)
			released.mark(m.returns, "result "+m.Name, m.versionAdded)
			if !m.ReadOnly {
				m.returns = append(m.returns, planEntry)
			}
			modules = append(modules, m)
		}
		if err := source.err(); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(modules, func(a, b module) int { return strings.Compare(a.Name, b.Name) })
	return modules, nil
}
