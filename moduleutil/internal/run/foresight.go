package run

import (
	"slices"

	"gantry.deploy/moduleutil/internal/overlay"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/unknown"
)

// foresee finds out, before an action of a check, whether it can be previewed and how much that will tell.
func foresee(s *Session) error {
	p, a := s.run.pass, s.action
	a.pollsForChanges = a.HasUntil && p.hasChanges(func(Position, bool) bool { return true })
	writesKnownContent := a.IsCheck && slices.Contains(slices.Concat(copiers, editors), a.Module)
	for _, path := range a.paths() {
		// What lies in a folder matters to a task that reads or removes it, and not to one that only keeps it.
		takesContent := !a.mayChange() || a.Arguments["state"] == "absent" || path == a.Arguments["src"]
		path = s.resolve(a.Machine, path)
		file := p.files.last(a.Machine, path, s.task.Folders["playbook_dir"])
		if file == nil || a.IsOurs || overlay.IsIn(file.Path, path) && file.Path != path && !takesContent {
			continue
		}
		// An editor is given the planned content.
		a.followsWrite, a.isDisturbed = true, a.isDisturbed || !slices.Contains(editors, a.Module) || file.Content == nil
		if file.Path == path {
			a.plannedRead = readPlanned(a.Module, file)
		}
	}
	for _, name := range leavesOf(a.Arguments["name"]) {
		a.isDisturbed = a.isDisturbed || !a.IsOurs && !a.onlySteers() && p.changedOn[[2]string{a.Machine, name}]
	}
	switch needsValues := slices.ContainsFunc(a.Unknowns, p.Values.IsOwn); {
	case a.IsOurs && a.mayChange() && !a.isOurCommand() && s.course.Repeats:
		return plain.Sentencef("This loop is over a list that is known only after apply, so a plan cannot tell how often it runs: %s", s.course.item)
	case (a.Module == builtin+"add_host" || a.Module == builtin+"group_by") &&
		unknown.Any([]any{a.Arguments["name"], a.Arguments["hostname"], a.Arguments["host"], a.Arguments["groups"], a.Arguments["key"]}):
		return plain.Sentencef("This host or group is known only after apply, so a plan cannot tell where later plays run.")
	case a.IsOurs && a.mayChange(), a.setsVariables(), a.Module == builtin+"debug":
	case a.isAmong([]string{"assert", "fail", "pause", "validate_argument_spec"}) && s.course.isUnsure(),
		a.Module == builtin+"validate_argument_spec" && len(a.Unknowns) > 0:
		a.skip("only the apply can tell what it does")
	case a.onlySteers():
	case a.IsOurs && needsValues, !a.IsOurs && len(a.Unknowns) > 0 && !writesKnownContent:
		a.skip("it takes a value that is known only after apply")
	case a.IsOurs || writesKnownContent:
	case s.course.isHidden, s.course.isUnsure() && !a.IsCheck:
		a.skip("the playbook may not mean it to run in a check")
	case !a.mayChange() && a.followsWrite:
		a.skip("an earlier task would write what it reads")
	}
	return nil
}
