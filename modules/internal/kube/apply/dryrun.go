package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// A Prelude describes what happens between the plan and the Set's writes.
type Prelude struct {
	// Creates are the objects that are made first, such as a namespace.
	Creates []kube.Object
	// Runs names what runs first and may change anything, such as "a pre-upgrade hook".
	Runs string
}

var errRefused = errors.New("the API server would refuse this")

// IsRefusal reports whether [Set.DryRun] failed because the server refused a write.
func IsRefusal(err error) bool { return errors.Is(err, errRefused) }

// A setting holds the other changes around a Set's writes, which may alter the server's answer to one of them.
type setting struct {
	Prelude
	// definitions are the CRDs that the task or an earlier one writes.
	definitions []kube.Object
	// lacksPlace marks the transitions whose namespace or CRD is yet to be written.
	lacksPlace map[*Transition]bool
	// before returns the writes that come before a transition's: those of earlier tasks, of the prelude and of the Set.
	before  func(t *Transition) []earlierWrite
	cluster *storedObjects
}

func (s *Set) newSetting(ctx context.Context, prelude Prelude, changing []*Transition) setting {
	definitions := slices.Concat(prelude.Creates, s.Changing())
	if slices.ContainsFunc(changing, func(t *Transition) bool { return builtIn(t.Desired) == nil }) {
		definitions = append(definitions, s.client.Planned.Objects(ctx, "CustomResourceDefinition")...)
	}
	definitions = slices.DeleteFunc(definitions, func(o kube.Object) bool { return o.GroupKind() != kube.DefinitionKind })
	return setting{prelude, definitions, lackingPlace(changing, prelude.Creates), s.writesBefore(ctx, prelude, changing), &storedObjects{reader: s.client.Reader}}
}

// writesBefore returns a function that works them out at its first call, since only a refusal needs them. The Set's
// removals are not among them: they come last.
func (s *Set) writesBefore(ctx context.Context, prelude Prelude, changing []*Transition) func(t *Transition) []earlierWrite {
	all := sync.OnceValue(func() (writes []earlierWrite) {
		written, removed := s.client.Planned.Changes(ctx)
		for _, o := range removed {
			writes = append(writes, earlierWrite{subject: o})
		}
		for _, o := range slices.Concat(written, prelude.Creates) {
			writes = append(writes, earlierWrite{o, o})
		}
		for _, t := range changing {
			writes = append(writes, earlierWrite{t.Desired, t.merged()})
		}
		return writes
	})
	return func(t *Transition) []earlierWrite { return all()[:len(all())-len(changing)+slices.Index(changing, t)] }
}

// merged returns the object that t's write asks for, with the live fields that it leaves alone. It changes nothing in t.
func (t *Transition) merged() kube.Object {
	if t.Live == nil || t.Method == Replace || t.Method == Exact {
		return t.Desired
	}
	_, next, err := newPatch(t.baseline(), t.Desired, t.Live, t.Method)
	if err != nil { // The plan meets the same error.
		return t.Desired
	}
	return next
}

// DryRun asks the server whether it would accept the writes, and returns its refusals as an error. A refusal
// that an earlier write or the prelude may lift is only a warning.
func (s *Set) DryRun(ctx context.Context, prelude Prelude) error {
	changing := slices.DeleteFunc(slices.Clone(s.Transitions), func(t *Transition) bool { return !t.isChanging() })
	if len(changing) > 0 {
		s.client.Connection.IdentifyEarly(ctx)
	}
	around := s.newSetting(ctx, prelude, changing)
	refusals, err := parallel.Map(ctx, kube.Concurrency, s.Transitions, func(ctx context.Context, t *Transition) (error, error) {
		refused, err := s.ask(ctx, t, around)
		return s.excuse(t, refused), err
	})
	if err != nil {
		return err
	}
	if err := errors.Join(refusals...); err != nil {
		return fmt.Errorf("%w:\n%w", errRefused, err)
	}
	s.dropExcused()
	for _, t := range changing {
		if s.SkipNoOps && t.Live != nil && t.dryRun != nil && len(moduleutil.Compare("", essence(t.Live), essence(t.dryRun))) == 0 {
			t.Claims = t.movesOwnership(s.client.Writer.Manager())
			if !t.Claims {
				t.Previous, t.Method, t.Drift, t.dryRun = t.Desired, ThreeWay, nil, nil
			}
		}
	}
	if s.client.Task().CheckMode {
		for _, t := range changing {
			s.warnOfUnmet(t, s.unmet(t, t.dryRun), "would not")
		}
	}
	return nil
}

// ask returns the refusal that t's write would meet.
func (s *Set) ask(ctx context.Context, t *Transition, around setting) (refused, err error) {
	var answer error
	isAsked := t.isChanging() && !t.SkipDryRun
	if isAsked {
		if err := Validate(t.Desired); err != nil {
			return err, nil
		}
	}
	isAsked = isAsked && !t.Live.IsPlanned() && !around.lacksPlace[t]
	if isAsked {
		t.dryRun, answer = s.answerTo(ctx, t)
		if answer != nil && !isAnswer(answer) {
			return nil, answer
		}
		share(t.dryRun, t.Live)
	}
	if t.Live != nil && mayHaveVanished(answer) {
		if _, err := s.readAgain(ctx, t); err != nil {
			return nil, err
		}
	}
	if s.Strict && t.Desired != nil {
		err := s.checkFields(ctx, t, isAsked, answer, around.definitions)
		if err != nil || kube.UnknownFields(answer) != nil {
			return err, nil
		}
	}
	if isAccepted(answer) {
		return nil, nil
	}
	return s.weigh(ctx, t, answer, around), nil
}

// try sends the dry run of t's write. The server still has an object that an earlier task would remove, and would
// merge a server-side apply into that, so such a one is tried as a creation.
func (s *Set) try(ctx context.Context, t *Transition) (kube.Object, error) {
	writer := s.client.Writer.DryRun(s.Strict)
	if t.Live == nil && s.client.Planned.IsRemoved(ctx, t.Desired.ID()) {
		return writer.Create(ctx, t.Desired)
	}
	return s.send(ctx, writer, t)
}

// lackingPlace picks the objects whose namespace is created, or whose CRD is written, before them: in first
// or by another of the transitions. The server cannot judge those yet.
func lackingPlace(transitions []*Transition, first []kube.Object) map[*Transition]bool {
	isPlace := func(o kube.Object) bool { return o.GroupKind() == "Namespace" || o.GroupKind() == kube.DefinitionKind }
	places, lacking := slices.DeleteFunc(slices.Clone(first), func(o kube.Object) bool { return !isPlace(o) }), map[*Transition]bool{}
	for _, t := range transitions {
		lacking[t] = slices.ContainsFunc(places, func(o kube.Object) bool {
			return t.Live == nil && o.GroupKind() == "Namespace" && o.Name() == t.Desired.Namespace() || o.Defines(t.Desired)
		})
		if isPlace(t.Desired) && (t.Live == nil || t.Desired.GroupKind() == kube.DefinitionKind && t.setsFields()) {
			places = append(places, t.Desired)
		}
	}
	return lacking
}

// setsFields reports whether an update changes more than what the server may fill in again.
func (t *Transition) setsFields() bool {
	u, _ := t.update("") // The plan meets the same error.
	return len(u.fields) > len(u.wiped)
}

// isAnswer reports whether err is the server's verdict on a write, and not a failure to get one.
func isAnswer(err error) bool {
	return kube.DownWebhook(err) != "" || kube.IsMisfit(err) || errors.Is(err, kube.ErrUnknownKind) || apierrors.IsInvalid(err) ||
		apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || kube.IsRace(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// weigh returns the answer to a dry run if the real write would be refused too.
func (s *Set) weigh(ctx context.Context, t *Transition, answer error, around setting) error {
	task := s.client.Task()
	r := refusal{object: t.merged(), answer: answer, isBarred: apierrors.IsForbidden(answer) && s.lacksRight(ctx, t), cluster: around.cluster}
	found := notAsked
	if !r.isBarred || !task.CheckMode { // Another user may apply what this one plans.
		found = r.verdict(ctx, around.before(t))
	}
	switch found {
	case missingKind:
	case notAsked:
		if task.CheckMode {
			task.Warnf("The API server could not be asked whether it accepts the changes. That takes the permission to write " +
				"them, and admission webhooks that answer dry runs.")
		}
	case missingNamespace:
		switch namespace, _ := s.client.Reader.Get(ctx, kube.New("v1", "Namespace", "", t.Desired.Namespace())); {
		case namespace != nil:
		// An Owner keeps its records in its own namespace, and finds that one missing before any other write.
		case around.Runs == "" && (s.Owner == nil || t.Desired.Namespace() != s.Namespace || task.ShowsUnknowns()):
			return fmt.Errorf("%w; correct the name, or create the namespace first", answer)
		case task.CheckMode:
			task.Warnf("Unless an earlier task makes the namespace %s, this will fail.", t.Desired.Namespace())
		}
	case awaitsReference:
		t.needsEarlier = true
	case mayBeLifted:
		t.needsEarlier = true
		if task.CheckMode {
			task.Warnf("This will fail unless an earlier change mends it: %v", answer)
		}
	case refused:
		if around.Runs == "" || kube.IsFieldConflict(answer) || t.Live == nil && r.isMalformed() {
			return answer
		}
		if !r.isBarred {
			t.mayBeReplaced = t.Live != nil
			task.Warnf("This will fail unless %s mends it or deletes the object first: %v", around.Runs, answer)
		}
	}
	return nil
}

// lacksRight reports whether the user may not make t's write.
func (s *Set) lacksRight(ctx context.Context, t *Transition) bool {
	lacks := func(verb string) bool { return s.client.Writer.Lacks(ctx, t.Desired, verb, "") }
	switch {
	case t.Live == nil:
		return lacks("create") || t.Method == ServerSide && lacks("patch")
	case t.Method == Replace:
		return lacks("update")
	}
	return lacks("patch")
}
