package kube

import (
	"context"
	"maps"
	"net/http"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
)

// Evict asks the server to delete a pod if its disruption budget allows, with fields of the API's DeleteOptions. It makes one
// attempt, since a budget refuses with the status of throttling. The pod's UID guards it, so it is safe to repeat.
func (w *Writer) Evict(ctx context.Context, pod, given Object) error {
	options := map[string]any{"preconditions": map[string]any{"uid": pod.UID()}}
	maps.Copy(options, given)
	eviction := New("policy/v1", "Eviction", pod.Namespace(), pod.Name())
	eviction["deleteOptions"] = options
	path, err := w.discovery.objectPath(ctx, pod)
	if err != nil {
		return err
	}
	_, err = w.connection.attempt(ctx, request{method: http.MethodPost, path: path + "/eviction", body: eviction.JSON()})
	if code := statusCode(err); code == 0 || code >= http.StatusInternalServerError { // It has landed, or may have.
		w.connection.task.MarkChanged()
	}
	return err
}

// BudgetRefusal returns the server's words on the disruption budgets that have refused an eviction, or "" if none has.
func BudgetRefusal(err error) string {
	var words []string
	for _, cause := range detailsOf(err).Causes {
		if cause.Type == policyv1.DisruptionBudgetCause {
			words = append(words, cause.Message)
		}
	}
	return strings.Join(words, "; ")
}
