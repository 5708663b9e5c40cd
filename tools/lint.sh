#!/bin/sh
# Runs every linter, through `make lint`, and fails if any of them does.
PATH=$PWD/.tools/lint/bin:$PATH
status=0
run() {
    echo "$*"
    "$@" || status=1
}

run golangci-lint run
run env -C tests/testbed/node golangci-lint run
run ruff check
run ruff format --check
run mypy plugins tools

for recipe in Deploy Undo Plan Drift; do
	sed -n "/^name: $recipe/,/^\`\`\`/p" docs/first-release.md docs/pipelines.md | sed '$d' >.tools/lint/recipe.yml
	run actionlint .tools/lint/recipe.yml
done

# ansible-lint must find the collection under its own name to check the examples.
collections=$(mktemp -d)
trap 'rm -rf "$collections"' EXIT
mkdir -p "$collections/ansible_collections/gantry/deploy"
cp -R meta plugins "$collections/ansible_collections/gantry/deploy"
ANSIBLE_COLLECTIONS_PATH=$collections run ansible-lint --offline -q playbooks examples modules/*/examples/*.yml </dev/null

exit $status
