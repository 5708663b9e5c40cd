package run

import (
	"encoding/json"
	"fmt"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/secret"
)

// events holds the handler of each event that Python reports or a module sends.
var events = map[string]handler{
	// From Ansible's main process.
	"abandon":         ofRun((*Run).abandon),
	"open":            ofRun((*Run).open),
	"prompt answered": note(func(s *Session, t Text) { s.run.answers = append(s.run.answers, t.Text) }),
	"preflight ended": ofRun((*Run).endPreflight),
	"next play":       answer(nextPlay),
	"next task":       answer((*Session).nextTask),
	"results":         answer(sendNotices),
	"playbooks ended": ofRun((*Run).endPlaybooks),
	"finish":          ofRun((*Run).finish),
	"receipt":         ofRun(func(r *Run, _ struct{}) (map[string]any, error) { return r.ledger.artifact() }),

	// From the fork of a task of any collection.
	"settings":        ofRun((*Run).checkSettings),
	"task":            answer((*Session).startTask),
	"action":          answer((*Session).beginAction),
	"describe":        answer((*Session).describe),
	"located":         note(func(s *Session, l Located) { s.run.pass.places[l.Key] = l.Place }),
	"admit":           answer((*Session).admit),
	"item":            note(nextItem),
	"condition":       answer((*Session).decide),
	"loop":            answer((*Session).loop),
	"variable":        answer(markVariable),
	"planned file":    answer(findFile),
	"planned matches": answer(matchFiles),
	"acted":           answer((*Session).endAction),
	"item ended":      answer(endItem),
	"task ended":      answer((*Session).endTask),

	// From the launcher and the modules of ours.
	"undo arguments": answer(undoArguments),
	"launch":         answer((*Session).launch),
	"question":       ofRun((*Run).question),
	"module ended":   ofRun((*Run).endModule),
	"warning":        note(func(s *Session, t Text) { s.run.pass.warnf("%s", t.Text) }),

	// From templating, in any process.
	"decrypted":         note(func(s *Session, d secret.Decrypted) { s.run.secrets.AddDecrypted(d) }),
	"read":              note(func(s *Session, r secret.Reading) { s.scope.Read(r) }),
	"lookup":            answer(func(_ *Session, name Text) (secret.LookupKind, error) { return secret.KindOfLookup(name.Text), nil }),
	"looked up":         note(func(s *Session, l secret.Lookup) { s.scope.LookedUp(l) }),
	"objects looked up": answer(func(s *Session, name Text) (bool, error) { return noteStaleRead(s, "lookup", name.Text), nil }),
	"unknown values":    answer(unknownValues),
	"filtered":          answer((*Session).filtered),
	"operation":         answer(follow),
	"lacking":           answer(lacking),
	"unknown lookup":    answer(lookUp),
	"value":             note(recordValue),
	"filter repeated":   note(func(s *Session, c secret.Comparison) { s.scope.Compare(c) }),
	"known after apply": ofRun((*Run).knownAfterApply),
	"marked secret": answer(func(s *Session, v struct{ Value any }) ([]string, error) {
		return s.run.secrets.AddMarked(v.Value), nil
	}),
	"comment": ofRun(func(r *Run, c CommentRequest) (string, error) { return comment(r.config.Migration, c) }),
}

// A Text is the content of an event that carries only a string.
type Text struct {
	Text string `json:"text"`
}

type handler func(s *Session, with json.RawMessage) (any, error)

// answer makes a handler of a function that takes the decoded event.
func answer[E, A any](handle func(*Session, E) (A, error)) handler {
	return func(s *Session, with json.RawMessage) (any, error) {
		var event E
		if err := plain.Unmarshal(with, &event); err != nil {
			return nil, fmt.Errorf("the gate cannot read an event, which is a bug in gantry.deploy: %w", err)
		}
		s.run.mu.Lock()
		defer s.run.mu.Unlock()
		value, err := handle(s, event)
		s.notices, s.run.notices = append(s.notices, s.run.notices...), nil
		return value, err
	}
}

// note is [answer] for an event that has no answer.
func note[E any](handle func(*Session, E)) handler {
	return answer(func(s *Session, event E) (any, error) {
		handle(s, event)
		return nil, nil
	})
}

// ofRun is [answer] for an event whose answer does not depend on which task it comes from.
func ofRun[E, A any](handle func(*Run, E) (A, error)) handler {
	return answer(func(s *Session, event E) (A, error) { return handle(s.run, event) })
}
