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

// The names, in lower case, of the values that a reviewer looks for first.
var (
	imageNames   = []string{"image", "imageuri", "imagename", "imageid"}
	versionNames = []string{"engineversion", "kafkaversion", "runtime", revision}
	countNames   = []string{
		"replicas", "minreplicas", "maxreplicas", "instances", "count", "desiredcount", "desiredcapacity", "mincapacity", "maxcapacity",
		"minsize", "maxsize",
	}
	tellingNames = slices.Concat([]string{chart}, imageNames, versionNames, countNames)
)

// IsTelling reports whether a field is a release's chart, an image, a version or a count.
func IsTelling(field plan.Field) bool {
	name := strings.ToLower(plan.NameAt(field.Path))
	return field.Path == chart || name != chart && slices.Contains(tellingNames, name) && !IsSchema(field)
}

// IsSchema reports whether a field is part of a schema. Those come by the thousand, and describe values without setting any.
func IsSchema(field plan.Field) bool { return strings.Contains(field.Path, ".openAPIV3Schema") }

// IsImage reports whether the value is a container's or a machine's image.
func (v Value) IsImage() bool { return slices.Contains(imageNames, strings.ToLower(v.Name)) }

// IsUninstall reports whether the value is the chart of a release that goes.
func (v Value) IsUninstall() bool { return v.Name == chart && v.After == nil }

// IsMinor reports whether the value is a count that is set for the first time, or the revision that holds other values.
func (v Value) IsMinor() bool {
	name := strings.ToLower(v.Name)
	return name == revision || v.Before == nil && slices.Contains(countNames, name)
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
		slices.SortStableFunc(place.Values, func(a, b Value) int {
			return slices.Index(tellingNames, strings.ToLower(a.Name)) - slices.Index(tellingNames, strings.ToLower(b.Name))
		})
		places = append(places, Place{Where: place.Where, Summary: place.Summary, Values: place.Values})
	}
	return places
}
