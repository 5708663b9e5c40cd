package planfile

import (
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
)

// These hold modules by the last part of their names.
var (
	// fileModules write files, which the plan shows as diffs.
	fileModules = []string{"template", "copy", "lineinfile", "blockinfile"}
	// programModules run a program or a statement of the playbook's choice, as a migration does.
	programModules = []string{
		"command", "shell", "script", "raw", "expect", "k8s_exec", "ecs_task", "lambda_execute", "django_manage", "django_command",
		"mysql_query", "postgresql_query", "postgresql_script", "docker_container_exec", "win_command", "win_shell",
	}
	// messageModules only tell people or a monitor what has happened.
	messageModules = []string{
		"slack", "mattermost", "rocketchat", "discord", "telegram", "matrix", "irc", "jabber", "cisco_webex", "office_365_connector_card",
		"mail", "sendgrid", "twilio", "pushover", "pushbullet", "say", "syslogger", "datadog_event", "grafana_annotations",
		"newrelic_deployment", "rollbar_deployment", "honeybadger_deployment", "airbrake_deployment",
	}
)

func (l Label) isAmong(modules []string) bool {
	return slices.Contains(modules, l.Module[strings.LastIndex(l.Module, ".")+1:])
}

// RunsProgram reports whether the task runs a program or a statement of the playbook's choice.
func (l Label) RunsProgram() bool { return l.isAmong(programModules) }

// SendsMessage reports whether all that the task does is to tell people or a monitor what has happened.
func (l Label) SendsMessage() bool { return l.isAmong(messageModules) }

// dangers returns those of what a task of another collection removes, and then that of the task as a whole.
func (o Other) dangers() []Danger {
	task := Danger{Risk: plan.Unverified, Step: o.Step, Task: o.Task, Where: o.Where(), Detail: o.Module, IsGeneral: true, rank: rankNotPreviewed}
	removals := grouped(task, o.Removes, nil)
	if o.RunsProgram() {
		task.rank = rankProgram
	}
	switch {
	case o.Unplanned:
		task.Reason = "is under gantry_unplanned, so it may differ from this plan"
	case o.Stopped != "":
		task.Reason, task.Detail, task.IsGeneral = "is not previewed, since it was stopped before a write", o.Stopped, false
	case o.Failure != "":
		task.Reason, task.Detail, task.IsGeneral = "is not previewed, since it fails in check mode", o.Failure, false
	case o.Status == NotPreviewed && o.ReadOnly:
		task.Reason, task.rank = "is not previewed, and says that it changes nothing", rankReadOnly
	case o.Status == Ran && !o.ReadOnly:
		task.Reason = "runs while planning: it has run already, and runs again"
	case o.Status != Unchanged && o.SendsMessage():
		task.Reason = "sends a message"
	case o.Status == NotPreviewed:
		task.Reason = "is not previewed, and may do anything"
	case o.Status == Changes && !o.isAmong(fileModules) && o.Removes == nil:
		task.Reason, task.rank = "changes something, and its risk is not judged", rankNotJudged
	default:
		return removals
	}
	if o.SendsMessage() {
		task.rank = rankMessage
	}
	return append(removals, task)
}
