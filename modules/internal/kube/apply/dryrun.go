package apply

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// Prelude is what will happen between the plan and the Set's writes.
type Prelude struct {
	// Creates are the objects that are made first, such as a namespace.
	Creates []kube.Object
	// Runs names what runs first and may change anything, such as "a pre-upgrade hook".
	Runs string
}

var errRefused = errors.New("the API server would refuse this")

// IsRefusal reports whether [Set.DryRun] failed by the server's verdict.
func IsRefusal(err error) bool { return errors.Is(err, errRefused) }

// DryRun asks the server whether it would accept the writes, and fails with its words if not. A
// refusal that the prelude or another write of the Set may lift is a warning.
func (s *Set) DryRun(ctx context.Context, prelude Prelude) error {
	changing := slices.DeleteFunc(slices.Clone(s.Transitions), func(t *Transition) bool {
		return t.Desired == nil || t.Live != nil && !t.mayUpdate()
	})
	others := slices.Clone(prelude.Creates)
	for _, t := range changing {
		others = append(others, t.Desired)
	}
	others = append(others, s.Removed()...)
	places := slices.DeleteFunc(slices.Clone(others), func(o kube.Object) bool {
		return o.GroupKind() != "Namespace" && o.GroupKind() != kube.DefinitionKind
	})
	refusals, err := parallel.Map(ctx, kube.Concurrency, changing, func(ctx context.Context, t *Transition) (error, error) {
		if t.SkipDryRun {
			return nil, nil
		}
		if err := Validate(t.Desired); err != nil || t.Live.IsPlanned() || lacksPlace(t, places) {
			return err, nil
		}
		var err error
		if t.dryRun, err = s.send(ctx, s.client.DryRun(), t); err != nil && !isAnswer(err) {
			return nil, err
		}
		return s.weigh(ctx, t, err, prelude, others), nil
	})
	if err != nil {
		return err
	}
	if err := errors.Join(refusals...); err != nil {
		return fmt.Errorf("%w:\n%w", errRefused, err)
	}
	for _, t := range changing {
		if s.SkipNoOps && t.Live != nil && t.dryRun != nil && len(moduleutil.Compare("", essence(t.Live), essence(t.dryRun))) == 0 {
			t.Previous, t.Method, t.Drift, t.dryRun = t.Desired, ThreeWay, nil, nil
		}
	}
	if s.client.Task().CheckMode {
		for _, t := range changing {
			s.warnOfUnmet(t, s.unmet(t, t.dryRun), "would not")
		}
	}
	return nil
}

// Validate refuses a value of the wrong type, such as true for an annotation. It needs no server, which
// cannot be asked about an object whose namespace or kind is yet to come.
func Validate(o kube.Object) error {
	var typed any = &metav1.PartialObjectMetadata{}
	if known := builtIn(o); known != nil && o.GroupKind() != kube.DefinitionKind {
		typed = known
	}
	if err := kubejson.Unmarshal(o.JSON(), typed); err != nil {
		return fmt.Errorf("%s is not valid: %w", o, err)
	}
	return nil
}

// lacksPlace reports whether a new object's namespace or kind is one that is still to be written.
func lacksPlace(t *Transition, others []kube.Object) bool {
	return t.Live == nil && slices.ContainsFunc(others, func(o kube.Object) bool {
		return o.GroupKind() == "Namespace" && o.Name() == t.Desired.Namespace() || o.Defines(t.Desired)
	})
}

// isAnswer tells the server's verdict on a write from a failure to get one.
func isAnswer(err error) bool {
	return kube.DownWebhook(err) != "" || errors.Is(err, kube.ErrUnknownKind) || apierrors.IsInvalid(err) ||
		apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || kube.IsRace(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// weigh returns the refusal of a dry run if the real write would meet it too.
func (s *Set) weigh(ctx context.Context, t *Transition, refusal error, prelude Prelude, others []kube.Object) error {
	task := s.client.Task()
	switch judge(t.Desired, refusal, others) {
	case accepted:
	case notAsked:
		if task.CheckMode {
			task.Warnf("The API server could not be asked whether it accepts the changes. That takes the permission to write " +
				"them, and admission webhooks that answer dry runs.")
		}
	case missingPlace:
		namespace, _ := s.client.Get(ctx, kube.New("v1", "Namespace", "", t.Desired.Namespace()))
		if task.CheckMode && namespace == nil && t.Desired.Namespace() != "" {
			task.Warnf("Unless an earlier task makes the namespace %s, this will fail.", t.Desired.Namespace())
		}
	case mayBeLifted:
		if task.CheckMode {
			task.Warnf("This will fail unless an earlier change mends it: %v", refusal)
		}
	case refused:
		isMalformed := t.Live == nil && builtIn(t.Desired) != nil && apierrors.IsInvalid(refusal) && !strings.Contains(refusal.Error(), "denied")
		if prelude.Runs == "" || isFieldConflict(refusal) || isMalformed {
			return refusal
		}
		t.mayBeReplaced = t.Live != nil
		task.Warnf("This will fail unless %s mends it or deletes the object first: %v", prelude.Runs, refusal)
	}
	return nil
}

// A verdict is what the answer to a dry run says of the real write.
type verdict int

const (
	accepted verdict = iota
	notAsked
	missingPlace
	mayBeLifted
	refused
)

var (
	lacksPermission = regexp.MustCompile(`cannot \w+ resource "|does not support dry run`)
	// namesAnother matches refusals that are about another object, which may come or go first.
	namesAnother = regexp.MustCompile(`not found|was found|does not exist|already allocated|RBAC permissions not currently held`)
	// admissionKinds have a say in what the server accepts.
	admissionKinds = []string{
		"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "ValidatingAdmissionPolicy",
		"ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
		"ResourceQuota", "LimitRange", "Namespace",
	}
)

// judge classifies the answer to a dry run of o. others are all objects that the task writes.
func judge(o kube.Object, answer error, others []kube.Object) verdict {
	if answer == nil || apierrors.IsAlreadyExists(answer) { // Storage is the last thing that a write meets.
		return accepted
	}
	message := answer.Error()
	byAdmission := apierrors.IsForbidden(answer) || strings.Contains(message, "denied")
	switch {
	case isFieldConflict(answer):
		return refused
	case kube.DownWebhook(answer) != "", lacksPermission.MatchString(message):
		return notAsked
	case slices.ContainsFunc(others, func(other kube.Object) bool { return strings.Contains(message, `"`+other.Name()+`" not found`) }):
		return accepted
	case errors.Is(answer, kube.ErrUnknownKind), apierrors.IsNotFound(answer):
		return missingPlace
	case kube.IsRace(answer), namesAnother.MatchString(message), slices.ContainsFunc(others, func(other kube.Object) bool {
		return other.Defines(o) || byAdmission && other.ID() != o.ID() && slices.Contains(admissionKinds, other.Kind())
	}):
		return mayBeLifted
	}
	return refused
}
