package moduleutil

import (
	"errors"
	"fmt"
	"maps"

	"gantry.deploy/moduleutil/internal/mask"
	"gantry.deploy/moduleutil/internal/plain"
)

// reportKey is where a result holds the report for the gate. The launcher takes it out.
const reportKey = "_gantry_report"

// A DetailedError is an error that adds keys to the failed task's result. It may be wrapped in other errors.
type DetailedError interface {
	error
	ResultKeys() map[string]any
}

// report assembles the one object that Ansible reads, with all secrets masked.
func (t *Task) report(value any, err error) map[string]any {
	t.mu.Lock()
	defer t.mu.Unlock()

	result := map[string]any{}
	if own := plain.Of(value); own != nil {
		fields, isObject := own.(map[string]any)
		if !isObject {
			err = errors.Join(err, fmt.Errorf("the module's result, a %T, does not encode as a JSON object", value))
		}
		maps.Copy(result, fields)
	}
	extra := map[string]any{}
	maps.Copy(extra, t.extra)
	if detailed, ok := errors.AsType[DetailedError](err); ok {
		maps.Copy(extra, detailed.ResultKeys())
	}
	if timeout, ok := errors.AsType[*taskTimeout](err); ok {
		extra["timedout"] = map[string]int{"period": timeout.Seconds} // As Ansible marks a task that it ends.
	}
	result = t.masks.Tree(result, mask.Everywhere).(map[string]any)
	for key, value := range extra {
		result[key] = t.masks.Tree(plain.Of(value), mask.InProse)
	}
	if err != nil { // Ansible prints all of a failed task's result.
		result = t.masks.Withhold(result).(map[string]any)
	}
	// Ansible's callbacks print these as they are.
	for _, key := range []string{"stderr", "module_stderr"} {
		if text, isText := result[key].(string); isText {
			result[key] = plain.Lines(text)
		}
	}

	result["changed"] = t.changed
	if err != nil {
		result["failed"] = true
		result["msg"] = t.Printable(err.Error())
	}
	if t.plan != nil {
		plan := t.plan.Masked(&t.masks)
		plan.Digest = t.digest()
		result["plan"] = plan
		if t.Diff {
			diff := map[string]any{"prepared": plan.Render()}
			own, _ := result["diff"].(map[string]any)
			maps.Copy(diff, own)
			result["diff"] = diff
		}
	}
	var warnings []string
	var deprecations []any
	for _, warning := range t.warnings {
		warnings = append(warnings, t.Printable(warning))
	}
	if warnings != nil {
		result["warnings"] = warnings
	}
	for _, notice := range t.deprecations {
		deprecations = append(deprecations, map[string]string{"msg": t.Printable(notice)})
	}
	if deprecations != nil {
		result["deprecations"] = deprecations
	}
	if lines := t.progress.end(); lines != nil {
		result["_gantry_progress"] = lines
	}
	if sealed := t.sealReport(err, warnings); sealed != "" {
		result[reportKey] = sealed
	}
	return t.withRealPaths(result)
}

// withRealPaths takes the folder of planned files out of every path in a result.
func (t *Task) withRealPaths(result map[string]any) map[string]any {
	if t.files.IsUsed() {
		data, _ := plain.Marshal(result)
		_ = plain.Unmarshal([]byte(t.files.Restore(string(data))), &result)
	}
	return result
}
