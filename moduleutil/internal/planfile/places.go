package planfile

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
)

// A Place sums up what a plan changes in one location.
type Place struct {
	Where   Location `json:"where"`
	Summary Summary  `json:"summary"`
	// Values holds the charts, images, versions and counts that change, in that order.
	Values []Value `json:"values"`

	// first is the step of the first task there.
	first int
	// positions holds the index in Values of each name with its two values.
	positions map[[3]any]int
}

// A Value is a chart, an image, a version or a count that changes alike in one or more resources.
type Value struct {
	// Name is the last name in the field's path, such as "image".
	Name   string `json:"name"`
	Before any    `json:"before"`
	After  any    `json:"after"`
	// Resources has no Action for a task's own setting. Its Kind and Name are then those of the task's target.
	Resources []Resource `json:"resources"`
}

// chart is the path of a release's setting. Each of its objects has a label of that name too, which tells nothing more.
const chart = "chart"

const revision = "taskdefinition"

// The sorts of values, in the order in which a reviewer looks for them.
const (
	sortChart = iota
	sortImage
	sortVersion
	sortCount
	sortOther
)

// sortOf tells the sort of a value by its name.
func sortOf(name string) int {
	name = strings.ToLower(name)
	switch name {
	case chart:
		return sortChart
	case "image", "imageuri", "imagename", "imageid":
		return sortImage
	case "runtime", revision:
		return sortVersion
	case "replicas", "minreplicas", "maxreplicas", "minreplicacount", "maxreplicacount", "instances", "count", "instancecount", "shardcount",
		"desiredcount", "desiredcapacity", "mincapacity", "maxcapacity", "desiredsize", "minsize", "maxsize",
		"numcachenodes", "numcacheclusters", "numnodegroups", "numberofnodes", "numberofbrokernodes", "numberofinstances":
		return sortCount
	case "apiversion", "resourceversion", "awstemplateformatversion":
		return sortOther
	}
	if strings.HasSuffix(name, "version") {
		return sortVersion
	}
	return sortOther
}

// A version in one of these is that of a policy's language, or repeats what a chart or an image has told.
var incidentalPaths = []string{"metadata.labels", "metadata.annotations", "selector", "Policy.Version", "Document.Version"}

// IsTelling reports whether a field is a release's chart, an image, a version or a count.
func IsTelling(field plan.Field) bool {
	switch sortOf(plan.NameAt(field.Path)) {
	case sortOther:
		return false
	case sortChart:
		return field.Path == chart
	case sortVersion:
		return !IsSchema(field) && !slices.ContainsFunc(incidentalPaths, func(part string) bool { return strings.Contains(field.Path, part) })
	}
	return !IsSchema(field)
}

// IsSchema reports whether a field is part of a schema. Those come by the thousand, and describe values without setting any.
func IsSchema(field plan.Field) bool { return strings.Contains(field.Path, ".openAPIV3Schema") }

// IsImage reports whether the value is a container's or a machine's image.
func (v Value) IsImage() bool { return sortOf(v.Name) == sortImage }

// IsUninstall reports whether the value is the chart of a release that goes.
func (v Value) IsUninstall() bool { return v.Name == chart && v.After == nil }

// IsMinor reports whether the value is a version or a count that is set for the first time, or the revision that holds other values.
func (v Value) IsMinor() bool {
	return strings.EqualFold(v.Name, revision) || v.Before == nil && sortOf(v.Name) >= sortVersion
}

func (p *Place) noteChart(entry Entry) {
	for _, field := range entry.Settings.List {
		if field.Path == chart {
			p.note(field.Field, Resource{Step: entry.Step, Kind: entry.Target.Kind, Name: entry.Target.Name})
		}
	}
}

func (p *Place) noteValues(step int, change Change) {
	for _, field := range change.List {
		if change.Action != plan.Remove && IsTelling(field.Field) {
			p.note(field.Field, change.Resource(step))
		}
	}
}

func (p *Place) note(field plan.Field, resource Resource) {
	if !isScalar(field.Before) || !isScalar(field.After) {
		return
	}
	name := plan.NameAt(field.Path)
	key := [3]any{name, field.Before, field.After}
	if _, exists := p.positions[key]; !exists {
		p.positions[key] = len(p.Values)
		p.Values = append(p.Values, Value{Name: name, Before: field.Before, After: field.After})
	}
	// The containers of one resource may share an image.
	if value := &p.Values[p.positions[key]]; len(value.Resources) == 0 || value.Resources[len(value.Resources)-1] != resource {
		value.Resources = append(value.Resources, resource)
	}
}

func isScalar(value any) bool {
	switch value.(type) {
	case nil, string, json.Number:
		return true
	}
	return false
}

// A placeList collects the places of a plan.
type placeList map[Location]*Place

// at returns the place at which the task of a step acts.
func (l placeList) at(step int, where Location) *Place {
	if l[where] == nil {
		l[where] = &Place{Where: where, Summary: Summary{Actions: map[plan.Action]int{}}, Values: []Value{}, first: step, positions: map[[3]any]int{}}
	}
	l[where].first = min(l[where].first, step)
	return l[where]
}

// inOrder returns the places of each host together, in the order in which the run comes to them.
func (l placeList) inOrder() []Place {
	firstOfHost := map[string]int{}
	for where, place := range l {
		firstOfHost[where.Host] = min(cmp.Or(firstOfHost[where.Host], place.first), place.first)
	}
	places := []Place{}
	for _, place := range slices.SortedFunc(maps.Values(l), func(a, b *Place) int {
		return cmp.Or(firstOfHost[a.Where.Host]-firstOfHost[b.Where.Host], a.first-b.first, strings.Compare(a.Where.Namespace, b.Where.Namespace))
	}) {
		slices.SortStableFunc(place.Values, func(a, b Value) int { return sortOf(a.Name) - sortOf(b.Name) })
		places = append(places, Place{Where: place.Where, Summary: place.Summary, Values: place.Values})
	}
	return places
}
