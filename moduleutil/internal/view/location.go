package view

import (
	"cmp"
	"strings"

	"gantry.deploy/moduleutil/internal/planfile"
)

// A labeller names the locations of one plan as briefly as tells them apart.
type labeller struct{ hasManyRegions, hasManyClusters bool }

func newLabeller(locations []planfile.Location) labeller {
	var l labeller
	var first planfile.Location
	for _, where := range locations {
		first.Region, first.Cluster = cmp.Or(first.Region, where.Region), cmp.Or(first.Cluster, where.Cluster)
		l.hasManyRegions = l.hasManyRegions || where.Region != "" && where.Region != first.Region
		l.hasManyClusters = l.hasManyClusters || where.Cluster != "" && where.Cluster != first.Cluster
	}
	return l
}

// label names a location's host, and its namespace or account.
func (l labeller) label(where planfile.Location) phrase {
	if !l.hasManyRegions && where.Account != "" {
		where.Region = ""
	}
	if !l.hasManyClusters && where.Namespace != "" {
		where.Cluster = ""
	}
	if rest := site(where); rest != nil {
		return phrase{quoted(where.Host), ", ", rest}
	}
	return phrase{quoted(where.Host)}
}

// site names all of a location but its host. It is nil for a task that acts on its own machine.
func site(where planfile.Location) phrase {
	var parts []phrase
	for _, part := range [][2]string{
		{"account ", where.Account}, {"endpoint ", where.Endpoint}, {"region ", where.Region},
		{"cluster ", where.Cluster}, {"namespace ", where.Namespace},
	} {
		if part[1] != "" {
			parts = append(parts, phrase{part[0], quoted(part[1])})
		}
	}
	return separated(parts, ", ", len(parts))
}

// nameIn returns a resource's name without the namespace that its location's label has already.
func nameIn(where planfile.Location, name string) string {
	if where.Namespace == "" {
		return name
	}
	return strings.TrimPrefix(name, where.Namespace+"/")
}
