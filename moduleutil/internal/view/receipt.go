package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/planfile"
	"gantry.deploy/moduleutil/internal/receipt"
)

// fullReceipt names the view that has what the comment leaves out.
const fullReceipt = "the receipt's JSON"

// Receipt renders a receipt as a pull request comment in Markdown: the plan's state, its runs, what an undo has left, and
// then each entry.
func Receipt(file *receipt.File, limit int) string {
	const mostRuns, mostLeft, lastWords = 5, 25, 100
	var runs, kept, unrestored []phrase
	for _, run := range file.Runs[max(0, len(file.Runs)-mostRuns):] {
		runs = append(runs, phrase{moment(run.Began), ": ", run.Action, " ", stressed(run.Outcome), note(run.Message)})
	}
	for _, record := range file.Records {
		undo := cmp.Or(record.Undo, &receipt.Undo{})
		for _, text := range undo.Unrestored {
			unrestored = append(unrestored, phrase{recordTitle(record), note(text)})
		}
		for _, text := range undo.Kept {
			kept = append(kept, phrase{recordTitle(record), note(text)})
		}
	}
	blocks := []string{"## Receipt: " + string(file.State), markdown.write(phrase{"Plan ", quoted(cmp.Or(file.Plan, "unknown")), "."}), listedWith(fullReceipt, runs, mostRuns)}
	if unrestored != nil {
		blocks = append(blocks, "### Not restored", listedWith(fullReceipt, unrestored, mostLeft))
	}
	if kept != nil {
		blocks = append(blocks, "### Left in place", listedWith(fullReceipt, kept, mostLeft))
	}
	var lines []string
	room := limit - len(joined(blocks...)) - lastWords
	// What went wrong must not be what is left out for length.
	records := slices.Clone(file.Records)
	slices.SortStableFunc(records, func(a, b *receipt.Record) int { return cmp.Compare(attention(a), attention(b)) })
	for _, record := range records {
		line := "- " + markdown.write(recordLine(record))
		room -= len(line) + 1
		if room < 0 {
			lines = append(lines, fmt.Sprintf("- and %d more, which %s lists", len(records)-len(lines), fullReceipt))
			break
		}
		lines = append(lines, line)
	}
	if lines != nil {
		blocks = append(blocks, "### Entries", strings.Join(lines, "\n"))
	}
	return joined(blocks...) + "\n"
}

// attention is lower for a record that a reader should meet first.
func attention(record *receipt.Record) int {
	return slices.Index([]receipt.Status{receipt.Failed, receipt.Started, receipt.Applied, receipt.Undone, receipt.LeftAlone}, record.Status)
}

func moment(at time.Time) string { return at.UTC().Format(time.DateTime + " MST") }

func note(text string) phrase {
	if text == "" {
		return nil
	}
	return phrase{": ", quoted(strings.Join(strings.Fields(text), " "))}
}

// recordTitle names a record's task, and its target if it has one.
func recordTitle(record *receipt.Record) phrase {
	p := phrase{"task ", quoted(record.Task), " on ", quoted(record.Host)}
	if where := site(planfile.Locate(record.Host, record.Target)); where != nil {
		return phrase{targetTitle(record.Target), " (", where, "), ", p}
	}
	return p
}

func recordLine(record *receipt.Record) phrase {
	p := phrase{stressed(record.Status), " ", recordTitle(record)}
	if record.At.IsZero() {
		return phrase{p, ", which no apply has come to"}
	}
	p = phrase{p, ", at ", moment(record.At)}
	switch {
	case record.IsAfterUnknown && record.Before != (plan.Version{}):
		p = phrase{p, ", from ", version(record.Before)}
	case record.Before != record.After:
		p = phrase{p, ", from ", version(record.Before), " to ", version(record.After)}
	}
	if len(record.Resources) > 0 {
		p = phrase{p, ", ", plan.Counted(len(record.Resources), "object")}
	}
	if record.Status == receipt.Undone {
		p = phrase{p, "; back at ", moment(record.Undo.At)}
	}
	if record.Undo != nil && record.Undo.Version != (plan.Version{}) {
		p = phrase{p, ", now ", version(record.Undo.Version)}
	}
	if record.Status == receipt.Undone && record.Undo.Kept != nil {
		p = phrase{p, ", but for what is left in place"}
	}
	return phrase{p, note(record.Note)}
}

func version(v plan.Version) any {
	if v == (plan.Version{}) {
		return "none"
	}
	return quoted(cmp.Or(v.Revision, v.ID))
}
