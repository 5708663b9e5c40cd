package view

import (
	"fmt"
	"sort"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
)

// A Titled holds the plan from one task's result, and its title in the comment.
type Titled struct {
	Title string      `json:"title"`
	Plan  plan.Report `json:"plan"`
	// HasFailed tells that the task failed.
	HasFailed bool `json:"failed"`
}

// ResultsComment writes the plans of single tasks. To fit the limit it leaves out the values, and then
// the least dangerous changes.
func ResultsComment(plans []Titled, limit int) (string, error) {
	longest := 0
	for _, titled := range plans {
		longest = max(longest, len(titled.Plan.Changes))
	}
	if comment := resultsComment(plans, true, longest); len(comment) <= limit {
		return comment, nil
	}
	fitting := sort.Search(min(longest, limit)+1, func(most int) bool { return len(resultsComment(plans, false, most)) > limit })
	if fitting == 0 {
		return "", fmt.Errorf("even the plans' summaries are longer than %d characters", limit)
	}
	return resultsComment(plans, false, fitting-1), nil
}

func resultsComment(plans []Titled, withValues bool, mostChanges int) string {
	if len(plans) == 0 {
		return "No plans.\n"
	}
	var blocks []string
	for _, titled := range plans {
		report, title := titled.Plan, "Plan"
		if titled.Title != "" {
			title = code(titled.Title)
		}
		summary := planfile.Summary{Actions: report.Summary, Settings: len(report.Settings)}
		blocks = append(blocks, "### "+title+": "+markdown.write(headline(summary, titled.HasFailed)))
		var parts []part
		for _, change := range plan.DangerousFirst(report.Changes)[:min(mostChanges, len(report.Changes))] {
			parts = append(parts, part{verb: change.Verb(), kind: change.Kind, name: change.Name, fields: change.Fields})
		}
		hidden := len(report.Changes) - len(parts)
		if len(report.Settings) > 0 {
			parts = append(parts, part{kind: "settings", fields: report.Settings})
		}
		if parts != nil {
			blocks = append(blocks, fenced(everyLine(parts, withValues)))
		}
		if hidden > 0 {
			blocks = append(blocks, fmt.Sprintf("Values and %d more changes are left out for length.", hidden))
		} else if !withValues && parts != nil {
			blocks = append(blocks, "Values are left out for length.")
		}
		blocks = append(blocks, "Digest: "+code(report.Digest))
	}
	return joined(blocks...) + "\n"
}
