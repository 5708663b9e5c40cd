package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/tree"
	"gantry.deploy/moduleutil"
)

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

// checkFields refuses the fields that the server would drop. answer is the error of the write's own dry
// run, if wasAsked. definitions are the CRDs that are written first.
func (s *Set) checkFields(ctx context.Context, t *Transition, wasAsked bool, answer error, definitions []kube.Object) error {
	var paths []string
	switch at := slices.IndexFunc(definitions, func(o kube.Object) bool { return o.Defines(t.Desired) }); {
	case at >= 0: // The server does not have this schema yet.
		paths = prunedPaths(t.Desired, definitions[at])
	case wasAsked:
		paths = kube.UnknownFields(answer)
	case !moduleutil.HasPlaceholder(t.Desired.Namespace()) && t.mayHaveUnknownFields():
		known := withoutUnknowns(t.Desired)
		// The server decodes an object before it looks for its namespace, or for one of the same name.
		_, answer = s.client.Writer.DryRun(s.Strict).Create(ctx, known)
		paths = kube.UnknownFields(answer)
		if paths == nil && apierrors.IsBadRequest(answer) {
			// If only the strict dry run is refused, a field is unknown, whatever the server's message says.
			_, lenientAnswer := s.client.Writer.DryRun(false).Create(ctx, known)
			if !apierrors.IsBadRequest(lenientAnswer) {
				return answer
			}
		}
	}
	if len(paths) == 0 {
		return nil
	}
	advice := "Correct them, or set validate: {fail_on_error: false}"
	if t.Method == Exact {
		advice = "Correct them"
	}
	return fmt.Errorf("%s has fields that its kind lacks, which would be dropped: %s. %s",
		t.Desired, strings.Join(slices.Sorted(slices.Values(paths)), ", "), advice)
}

// withoutUnknowns returns a copy with null for each text that holds a placeholder. The server decodes that as any type.
func withoutUnknowns(o kube.Object) kube.Object {
	return tree.Map(map[string]any(o), func(_ string, scalar any) any {
		if moduleutil.HasPlaceholder(scalar) {
			return nil
		}
		return scalar
	})
}

// mayHaveUnknownFields spares most objects a request. The server may know a field that this program does not.
func (t *Transition) mayHaveUnknownFields() bool {
	if typed := builtIn(t.Desired); typed != nil {
		return runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(t.Desired, typed, true) != nil
	}
	return t.Live == nil || t.mayUpdate()
}
