package link

import (
	"encoding/json"
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/plan"
	"gantry.deploy/moduleutil/internal/wire"
)

// Predicted returns the sorted names, beginning with prefix, of the resources of a kind for which earlier tasks have
// predicted a state in any account or cluster.
func (l *Link) Predicted(kind, prefix string) []string {
	names := l.index().Names[kind]
	start, _ := slices.BinarySearch(names, prefix)
	end := start
	for end < len(names) && strings.HasPrefix(names[end], prefix) {
		end++
	}
	return names[start:end]
}

// IsPredicted reports whether an earlier task has predicted a state for that kind and name, in any place.
func (l *Link) IsPredicted(kind, name string) bool {
	_, found := slices.BinarySearch(l.index().Names[kind], name)
	return found
}

// Prediction returns the last state that an earlier task predicted for the target, or nil if there is none
// that this machine may read.
func (l *Link) Prediction(target plan.Target) (json.RawMessage, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := [2]string{target.Kind, target.Name}
	if _, isRecalled := l.recalled[key]; !isRecalled {
		answer, err := l.ask(wire.Question{Recall: &target})
		if err != nil {
			return nil, err
		}
		if l.recalled == nil {
			l.recalled = map[[2]string][]wire.Prediction{}
		}
		for name, predictions := range answer.Predictions {
			l.recalled[[2]string{target.Kind, name}] = predictions
		}
	}
	for _, prediction := range slices.Backward(l.recalled[key]) {
		if prediction.Target.SharesPlace(target) {
			l.usedForecast = true
			return prediction.State, nil
		}
	}
	return nil, nil
}
