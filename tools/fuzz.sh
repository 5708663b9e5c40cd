#!/bin/sh
# Runs each fuzz target for FUZZTIME, through `make fuzz`. Go takes only one target at a time.
# The default is a count of inputs, since Go 1.26 may report the end of a duration as a failure.
set -e
grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9]*' moduleutil modules | while IFS=: read -r file match; do
    go test -run '^$' -fuzz "^${match#func }\$" -fuzztime "${FUZZTIME:-20000x}" -fuzzminimizetime 200x "./$(dirname "$file")"
done
