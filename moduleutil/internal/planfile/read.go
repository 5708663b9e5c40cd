package planfile

import (
	"errors"
	"fmt"
	"time"

	"gantry.deploy/moduleutil/internal/options"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/unknown"
)

const (
	// Kind is the value of the key "kind", which tells a plan file from any other JSON.
	Kind = "gantry.deploy plan"
	// Format is the version of the format that this release writes. It reads all earlier ones.
	Format = 3
)

// A Migration reads plan files of any format. Its functions fill in what older formats lack, as the modules would today.
type Migration struct {
	// Assess attaches the dangers, which format 1 has none of.
	Assess plan.Assessor
	// Runs reports whether a change starts something that ends by itself, which formats 1 and 2 do not say.
	Runs func(report plan.Report, change plan.Change) bool
	// Writer returns the name under which a task at the target writes by default, which format 2 does not say.
	Writer func(target plan.Target) string
}

// Approved reads a plan file and returns it if it may be applied. Otherwise its error says why not.
func (m Migration) Approved(source Source) (*File, error) {
	content, err := source.Load()
	var file *File
	if err == nil {
		file, err = m.applicable(content)
	}
	if err != nil {
		return nil, plain.Sentencef("The approved plan %s %w, so it approves nothing.", source.Where("gantry_approved"), err)
	}
	return file, nil
}

func (m Migration) applicable(content map[string]any) (*File, error) {
	switch {
	case content["kind"] != Kind:
		return nil, errors.New("is not a file that a plan run wrote")
	case formatOf(content) == 1:
		return nil, errors.New("has the format of gantry.deploy 0.2, which pins no state: plan again. It cannot be applied")
	case formatOf(content) != 0 && content["checksum"] != checksum(content):
		return nil, errDamaged
	}
	file, err := m.Decode(content)
	if err != nil {
		return nil, err
	}
	for _, entry := range file.Entries {
		if entry.Refused != "" {
			return nil, fmt.Errorf("holds the task %s, which was refused when the plan was made", plain.Quoted(entry.Task))
		}
	}
	if !file.Complete {
		return nil, errors.New("is from a run that failed or did not finish")
	}
	return file, nil
}

// formatOf returns the file's format, or 0 if it is none that this release knows.
func formatOf(content map[string]any) int {
	for format := 1; format <= Format; format++ {
		if plan.Equal(content["format"], plain.Of(format)) {
			return format
		}
	}
	return 0
}

// Decode returns the plan in a file of any format, as the present format would hold it. It checks nothing
// else. An error continues a sentence whose subject is the file.
func (m Migration) Decode(content map[string]any) (*File, error) {
	if formatOf(content) == 0 {
		return nil, fmt.Errorf("has format %s, and this version of gantry.deploy reads up to %d", plan.RenderValue(content["format"]), Format)
	}
	var file File
	if err := decode(content, &file); err != nil {
		return nil, err
	}
	if formatOf(content) < Format {
		m.migrate(&file)
	}
	if file.Places == nil {
		file.addLocations()
	}
	return &file, nil
}

func (m Migration) migrate(file *File) {
	file.IsMigrated = true
	for i, other := range file.Others {
		file.Others[i].WhilePlanning = other.Status == Ran
		migrateSources(other.Unknowns)
	}
	for i, entry := range file.Entries {
		migrateSources(entry.Unknowns)
		report := plan.Report{Settings: entry.Settings.Shown()}
		for j, change := range entry.Changes {
			entry.Changes[j].Runs = m.Runs(report, change.Shown())
			if change.Key != "" && change.Action == plan.Add {
				entry.Changes[j].Writer = m.Writer(entry.Target)
			}
			report.Changes = append(report.Changes, entry.Changes[j].Shown())
		}
		if file.Dangers != nil {
			continue
		}
		report = report.Assessed(entry.Target, m.Assess)
		file.Entries[i].Dangers = report.Dangers
		for j, change := range report.Changes {
			entry.Changes[j].Dangers = change.Dangers
		}
	}
	if file.Dangers == nil {
		file.Summarize(nil)
	}
}

// addLocations works out the places, and the task and location of each danger, for a file that does not store them.
func (f *File) addLocations() {
	_, f.Places = f.sumUp(f.Distinct())
	tasks := map[int]Danger{}
	for _, entry := range f.Entries {
		tasks[entry.Step] = Danger{Task: entry.Task, Where: entry.Where()}
	}
	for _, task := range f.Unchanged {
		tasks[task.Step] = Danger{Task: task.Task, Where: task.Where()}
	}
	for _, other := range f.Others {
		tasks[other.Step] = Danger{Task: other.Task, Where: other.Where()}
	}
	for _, dangers := range [][]Danger{f.Dangers, f.Irreversible} {
		for i, danger := range dangers {
			dangers[i].Task, dangers[i].Where = tasks[danger.Step].Task, tasks[danger.Step].Where
		}
	}
}

func migrateSources(values []unknown.Value) {
	for i, value := range values {
		values[i].Source = value.Migrated()
	}
}

// CheckAge returns an error if the plan is older than a limit such as "24h". An empty limit allows any age.
func (f *File) CheckAge(limit string, now time.Time) error {
	if limit == "" {
		return nil
	}
	greatest, err := options.ToDuration(limit)
	if err != nil {
		return fmt.Errorf("gantry_max_age %w", err)
	}
	if age := now.Sub(f.Made.At); age > greatest {
		return fmt.Errorf("the plan was made %s ago, and gantry_max_age is %s", age.Round(time.Second), greatest)
	}
	return nil
}
