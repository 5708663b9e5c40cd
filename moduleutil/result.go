package moduleutil

import (
	"errors"
	"fmt"
	"maps"
)

// A DetailedError adds keys to a failed task's result, from anywhere in the chain of wrapped errors.
type DetailedError interface {
	error
	ResultKeys() map[string]any
}

// report assembles the one object that Ansible reads, with all secrets masked.
func (t *Task) report(value any, err error) map[string]any {
	t.mu.Lock()
	defer t.mu.Unlock()

	result := map[string]any{}
	if own := plain(value); own != nil {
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
	result = t.masks.tree(result, everywhere).(map[string]any)
	for key, value := range extra {
		result[key] = t.masks.tree(plain(value), inProse)
	}

	result["changed"] = t.changed
	if err != nil {
		result["failed"] = true
		result["msg"] = t.Mask(err.Error())
	}
	if t.plan != nil {
		plan := t.plan.masked(&t.masks)
		result["plan"] = plan
		if t.Diff {
			result["diff"] = map[string]string{"prepared": plan.render()}
		}
	}
	if len(t.warnings) > 0 {
		result["warnings"] = t.masks.tree(plain(t.warnings), inProse)
	}
	var deprecations []any
	for _, notice := range t.deprecations {
		deprecations = append(deprecations, map[string]string{"msg": t.Mask(notice)})
	}
	if deprecations != nil {
		result["deprecations"] = deprecations
	}
	if lines := t.progress.end(); lines != nil {
		result["_gantry_progress"] = lines
	}
	return result
}
