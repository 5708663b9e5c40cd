package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	// others are the objects that the task writes, and those of earlier tasks that affect what the server accepts.
	// definitions are the CRDs among them.
	others, definitions []kube.Object
	// lacksPlace marks the transitions whose namespace or CRD is yet to be written.
	lacksPlace map[*Transition]bool
}

func (s *Set) newSetting(ctx context.Context, prelude Prelude, changing []*Transition) setting {
	var others []kube.Object
	if len(changing) > 0 {
		others = slices.Concat(prelude.Creates, s.Changing(), s.Removed(), s.client.Planned.Objects(ctx, admissionKinds...))
	}
	if slices.ContainsFunc(changing, func(t *Transition) bool { return builtIn(t.Desired) == nil }) {
		others = append(others, s.client.Planned.Objects(ctx, "CustomResourceDefinition")...)
	}
	definitions := slices.DeleteFunc(slices.Clone(others), func(o kube.Object) bool { return o.GroupKind() != kube.DefinitionKind })
	return setting{prelude, others, definitions, lackingPlace(changing, prelude.Creates)}
}

// DryRun asks the server whether it would accept the writes, and returns its refusals as an error. A refusal
// that the prelude or another write of the Set may resolve is only a warning.
func (s *Set) DryRun(ctx context.Context, prelude Prelude) error {
	changing := slices.DeleteFunc(slices.Clone(s.Transitions), func(t *Transition) bool { return !t.isChanging() })
	around := s.newSetting(ctx, prelude, changing)
	refusals, err := parallel.Map(ctx, kube.Concurrency, s.Transitions, func(ctx context.Context, t *Transition) (error, error) {
		refusal, err := s.ask(ctx, t, around)
		return s.excuse(t, refusal), err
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
func (s *Set) ask(ctx context.Context, t *Transition, around setting) (refusal, err error) {
	var answer error
	isAsked := t.isChanging() && !t.SkipDryRun
	if isAsked {
		if err := Validate(t.Desired); err != nil {
			return err, nil
		}
	}
	isAsked = isAsked && !t.Live.IsPlanned() && !around.lacksPlace[t]
	if isAsked {
		t.dryRun, answer = s.try(ctx, t)
		if answer != nil && !isAnswer(answer) {
			return nil, answer
		}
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
	return s.weigh(ctx, t, answer, around.Prelude, around.others), nil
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

// weigh returns the refusal of a dry run if the real write would meet it too.
func (s *Set) weigh(ctx context.Context, t *Transition, refusal error, prelude Prelude, others []kube.Object) error {
	task := s.client.Task()
	switch judge(t.Desired, refusal, others) {
	case accepted, missingKind:
	case notAsked:
		grantsRights := slices.ContainsFunc(others, func(o kube.Object) bool { return o.GVK().Group == "rbac.authorization.k8s.io" })
		if task.CheckMode {
			task.Warnf("The API server could not be asked whether it accepts the changes. That takes the permission to write " +
				"them, and admission webhooks that answer dry runs.")
		} else if apierrors.IsForbidden(refusal) && prelude.Runs == "" && !grantsRights {
			return refusal
		}
	case missingNamespace:
		switch namespace, _ := s.client.Reader.Get(ctx, kube.New("v1", "Namespace", "", t.Desired.Namespace())); {
		case namespace != nil:
		// An Owner keeps its records in its own namespace, and finds that one missing before any other write.
		case prelude.Runs == "" && (s.Owner == nil || t.Desired.Namespace() != s.Namespace || task.ShowsUnknowns()):
			return fmt.Errorf("%w; correct the name, or create the namespace first", refusal)
		case task.CheckMode:
			task.Warnf("Unless an earlier task makes the namespace %s, this will fail.", t.Desired.Namespace())
		}
	case mayBeLifted:
		if task.CheckMode {
			task.Warnf("This will fail unless an earlier change mends it: %v", refusal)
		}
	case refused:
		isMalformed := t.Live == nil && builtIn(t.Desired) != nil && apierrors.IsInvalid(refusal) && !kube.IsDenial(refusal)
		if prelude.Runs == "" || kube.IsFieldConflict(refusal) || isMalformed {
			return refusal
		}
		t.mayBeReplaced = t.Live != nil
		task.Warnf("This will fail unless %s mends it or deletes the object first: %v", prelude.Runs, refusal)
	}
	return nil
}
