package danger

import (
	"slices"
	"strings"

	"gantry.deploy/moduleutil"
)

// An Exposure is a field whose new value widens what can reach a resource, or what the resource can reach.
type Exposure struct {
	Rank   int
	Reason string
	// Kind, Path and Value match the resource's kind, the field's path and its new value as JSON.
	Kind, Path, Value Pattern
	// Beside matches the names of the fields next to it that are quoted too, such as a rule's ports.
	Beside Pattern
	// SkipsAdded limits the rule to resources that exist already.
	SkipsAdded bool
}

// commonExposures apply to every kind, since one service's resource can describe another's.
var commonExposures = []Exposure{
	{
		Rank: RankPublic, Reason: "it becomes public",
		Path: `(PubliclyAccessible|[aA]ssignPublicIp|\.Scheme|\.AccessControl|\.AuthType)$`, Value: `true|ENABLED|internet-facing|Public|NONE`,
	},
	{
		Rank: RankPrivileged, Reason: "a container gets the host's privileges",
		Path: `(?i)\.(privileged|allowPrivilegeEscalation|hostPID|hostIPC|hostNetwork)$`, Value: `true`,
	},
	{
		Rank: RankCapabilities, Reason: "a container gets the host's privileges",
		Path: `(?i)(capabilities\.add|^pidMode|^ipcMode)$`, Value: `[A-Z]{3}|host`,
	},
	{Rank: RankHostFiles, Reason: "a container can reach the host's files", Path: `(?i)(hostPath\.path|host\.sourcePath)$`},
}

// Exposure returns a danger for each [Exposure] that the change matches.
func (r Rules) Exposure(change moduleutil.Change) (found []moduleutil.Danger) {
	if change.Action == moduleutil.Remove {
		return nil
	}
	for _, e := range slices.Concat(commonExposures, r.Exposures) {
		if !e.Kind.Matches(change.Kind) || e.SkipsAdded && change.Action == moduleutil.Add {
			continue
		}
		var details []string
		for _, field := range SetFields(change, e.Path.Matches) {
			if e.Value.Matches(moduleutil.RenderValue(field.After)) {
				details = append(details, quote(field)+e.quoteBeside(change, field))
			}
		}
		if details != nil {
			detail := strings.Join(slices.Compact(details), ", ")
			found = append(found, moduleutil.Danger{Risk: moduleutil.Access, Rank: e.Rank, Reason: e.Reason, Detail: detail})
		}
	}
	return found
}

// quoteBeside quotes, in brackets, those of a field's neighbours that the change sets and that the rule asks for.
func (e Exposure) quoteBeside(change moduleutil.Change, field moduleutil.Field) string {
	if e.Beside == "" {
		return ""
	}
	parent := strings.TrimSuffix(field.Path, moduleutil.NameAt(field.Path))
	isBeside := func(path string) bool { return strings.HasPrefix(path, parent) && e.Beside.isWhole(path[len(parent):]) }
	var quoted []string
	for _, neighbour := range SetFields(change, isBeside) {
		quoted = append(quoted, quote(neighbour))
	}
	if quoted == nil {
		return ""
	}
	return " (" + strings.Join(quoted, ", ") + ")"
}

func quote(field moduleutil.Field) string {
	return moduleutil.NameAt(field.Path) + ": " + moduleutil.RenderValue(field.After)
}
