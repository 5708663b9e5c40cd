#!/bin/sh
# Runs each fuzz target for FUZZTIME, through `make fuzz`. Go takes only one target at a time.
set -e
grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9]*' moduleutil modules | while IFS=: read -r file match; do
    go test -run '^$' -fuzz "^${match#func }\$" -fuzztime "${FUZZTIME:-10s}" "./$(dirname "$file")"
done
