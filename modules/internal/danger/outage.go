package danger

import (
	"fmt"
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

const (
	countPath Pattern = `(?i)(^|\.)(replicas|parallelism|desiredCount|desiredCapacity|maxCapacity|maxSize)$`
	// A container or a secret that leaves its list shows as a name that goes.
	itemNamePath Pattern = `(?i)(^|\.)(containers|containerDefinitions|secrets)\[[^\]]+\]\.name$`
)

// Outage returns the dangers of a change that scales its resource to 0, or drops a container or a secret from it.
func (r Rules) Outage(change moduleutil.Change) (found []moduleutil.Danger) {
	if change.Action == moduleutil.Remove {
		return nil
	}
	var dropped []string
	for _, field := range change.Fields {
		switch {
		case countPath.Matches(field.Path) && fmt.Sprint(field.After) == "0" && field.Before != nil:
			detail := fmt.Sprintf("%s was %v", field.Path, field.Before)
			found = append(found, moduleutil.Danger{Risk: moduleutil.Outage, Rank: RankStopped, Reason: "it is scaled to 0", Detail: detail})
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
