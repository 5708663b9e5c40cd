package run

import (
	"maps"
	"slices"

	"gantry.deploy/moduleutil/internal/unknown"
	"gantry.deploy/moduleutil/internal/wire"
)

// A forecast holds what the tasks of a check run would have left, for the tasks after them.
type forecast struct {
	// predictions holds them by kind and name, in the order of their tasks' steps.
	predictions map[string]map[string][]prediction
	// placeholders holds the step of the task that gave each.
	placeholders map[string]int
}

type prediction struct {
	wire.Prediction
	step    int
	machine string
}

// wholeRun is the scope of a run that is gated or in check mode as a whole.
const wholeRun = "run"

// forecast returns that of a scope, which is the whole run or one play in check mode.
func (p *pass) forecast(scope string) *forecast {
	if p.forecasts[scope] == nil {
		p.forecasts[scope] = &forecast{predictions: map[string]map[string][]prediction{}, placeholders: map[string]int{}}
	}
	return p.forecasts[scope]
}

func (f *forecast) add(step int, machine string, report wire.Report) {
	for _, predicted := range report.Predictions {
		kind, name := predicted.Target.Kind, predicted.Target.Name
		if f.predictions[kind] == nil {
			f.predictions[kind] = map[string][]prediction{}
		}
		f.predictions[kind][name] = append(f.predictions[kind][name], prediction{predicted, step, machine})
		slices.SortStableFunc(f.predictions[kind][name], func(a, b prediction) int { return a.step - b.step })
	}
	for _, output := range report.Outputs {
		if unknown.Is(output) {
			f.placeholders[output] = step
		}
	}
}

func (f *forecast) forget(step int) {
	for _, byName := range f.predictions {
		for name, predictions := range byName {
			byName[name] = slices.DeleteFunc(predictions, func(p prediction) bool { return p.step == step })
		}
		maps.DeleteFunc(byName, func(_ string, predictions []prediction) bool { return len(predictions) == 0 })
	}
	maps.DeleteFunc(f.placeholders, func(_ string, from int) bool { return from == step })
}

func (f *forecast) isEmpty() bool { return len(f.predictions)+len(f.placeholders) == 0 }

func (f *forecast) index() wire.Index {
	index := wire.Index{Names: map[string][]string{}, Placeholders: slices.Collect(maps.Keys(f.placeholders))}
	for kind, byName := range f.predictions {
		index.Names[kind] = slices.Sorted(maps.Keys(byName))
	}
	return index
}

// recall returns the predictions of one resource as a machine may read them. Where each question costs a
// command, withSiblings adds the other resources of its kind that the same task predicted.
func (f *forecast) recall(kind, name, machine string, withSiblings bool) map[string][]wire.Prediction {
	asked := f.predictions[kind][name]
	found := map[string][]wire.Prediction{name: readableOn(machine, asked)}
	if !withSiblings || len(asked) == 0 {
		return found
	}
	for sibling, predictions := range f.predictions[kind] {
		if slices.ContainsFunc(predictions, func(p prediction) bool { return p.step == asked[len(asked)-1].step }) {
			found[sibling] = readableOn(machine, predictions)
		}
	}
	return found
}

// readableOn gives a machine the secrets in a state only if it predicted that state itself.
func readableOn(machine string, predictions []prediction) (readable []wire.Prediction) {
	for _, p := range predictions {
		if p.IsPrivate && p.machine != machine {
			p.State = p.Masked
		}
		if p.State != nil {
			readable = append(readable, wire.Prediction{Target: p.Target, State: p.State})
		}
	}
	return readable
}
