package danger

import (
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// A container or a secret that leaves its list shows as a name that goes.
const itemNamePath Pattern = `(?i)(^|\.)(containers|containerDefinitions|secrets)\[[^\]]+\]\.name$`

// Drops returns the danger of a change that drops a container or a secret from its resource.
func (r Rules) Drops(change moduleutil.Change) (found []moduleutil.Danger) {
	if change.Action == moduleutil.Remove {
		return nil
	}
	var dropped []string
	for _, field := range change.Fields {
		switch {
		case field.After == nil && itemNamePath.Matches(field.Path):
			dropped = append(dropped, strings.TrimSuffix(strings.TrimSuffix(field.Path, ".name"), ".Name"))
		case field.After == nil && r.isSecret(change.Kind, field.Path):
			dropped = append(dropped, field.Path)
		}
	}
	if dropped != nil {
		found = append(found, moduleutil.Danger{
			Risk: moduleutil.Outage, Rank: RankPartlyStopped, Reason: "a container or a secret is dropped", Detail: strings.Join(dropped, ", "),
		})
	}
	return found
}

func (r Rules) isSecret(kind, path string) bool {
	return slices.ContainsFunc(r.Secrets, func(f Fields) bool { return f.Kind.Matches(kind) && f.Path.Matches(path) })
}
