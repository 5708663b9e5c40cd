package settings

import (
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"gantry.deploy/moduleutil/internal/plain"
)

const prefix = "gantry_"

// CheckVariables returns an error if the name of any variable is nearly that of a setting.
func CheckVariables(names []string) error {
	for _, name := range names {
		if setting := meant(name); setting != "" && name != setting {
			return plain.Sentencef("The variable %s is set, which gantry.deploy does not read. Did you mean %s?", name, setting)
		}
	}
	return nil
}

// CheckKeyword returns an error if a setting is among the names under the keyword environment.
func CheckKeyword(names []string) error {
	for _, name := range names {
		if setting := meant(name); setting != "" {
			return plain.Sentencef("%s is set under the keyword environment, where it gates nothing. "+
				"Set %s where ansible-playbook is started, or the variable %s.", name, strings.ToUpper(setting), setting)
		}
	}
	return nil
}

func checkEnvironment(environment map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(environment)) {
		setting := meant(name)
		if endingOf(name) == "plan" { // As a variable, this name holds a plan run's result.
			setting = PlanOut
		}
		if setting != "" && name != strings.ToUpper(setting) {
			return plain.Sentencef("%s is set, which gantry.deploy does not read. Did you mean %s?", name, strings.ToUpper(setting))
		}
	}
	return nil
}

// meant returns the setting that a name is, or is nearly, or else "". It never returns [Staged]: without that
// a plan only fails, and "stage" is a common word.
func meant(name string) string {
	const leastAlike = 0.85
	ending := endingOf(name)
	for _, setting := range []string{PlanOut, Approved, MaxAge, Atomic, Undo} {
		wanted, differing := strings.TrimPrefix(setting, prefix), 0
		for _, diff := range lcs.DiffBytes([]byte(ending), []byte(wanted)) {
			differing += diff.End - diff.Start + diff.ReplEnd - diff.ReplStart
		}
		if 1-float64(differing)/float64(len(ending)+len(wanted)) >= leastAlike {
			return setting
		}
	}
	return ""
}

// endingOf returns what follows "gantry" and a separator in a name, in lower case. It is empty for any other name.
func endingOf(name string) string {
	ending, isOurs := strings.CutPrefix(strings.ToLower(name), "gantry")
	if !isOurs {
		return ""
	}
	return strings.TrimLeft(ending, "_-.")
}
