package kube

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The API server gives some refusals no reason or cause of their own, so only their message tells them
// apart. This file is the only one that reads a message. A message that it does not recognise excuses
// nothing: the refusal stands, and nothing is forced or deleted on its account.

var (
	webhookFailure = regexp.MustCompile(`failed calling webhook "([^"]+)"`)
	unknownField   = regexp.MustCompile(`unknown field "([^"]+)"`)
)

// DownWebhook returns the name of the admission webhook that the server could not call, or "". If the
// message is not recognised, the write is retried and fails like any other error of the server's.
func DownWebhook(err error) string {
	status := statusOf(err)
	if match := webhookFailure.FindStringSubmatch(status.Message); match != nil && status.Code == http.StatusInternalServerError {
		return match[1]
	}
	return ""
}

// IsMisfit reports whether a server-side apply does not fit its kind's schema, which the server answers
// with 500. If the message is not recognised, the apply is retried before it fails.
func IsMisfit(err error) bool {
	status := statusOf(err)
	return status.Code == http.StatusInternalServerError && strings.Contains(status.Message, "failed to create typed patch object")
}

// TakesNoDryRun reports whether the server did not judge a dry run, because a webhook takes none. If the message is not
// recognised, the answer counts as a refusal of the object.
func TakesNoDryRun(err error) bool {
	return strings.Contains(statusOf(err).Message, "does not support dry run")
}

// UnknownFields returns the paths of the fields for which a strict dry run was refused. If the message is
// not recognised, it returns none, and the caller must report the refusal as the server gave it.
func UnknownFields(err error) (paths []string) {
	for _, match := range unknownField.FindAllStringSubmatch(statusOf(err).Message, -1) {
		paths = append(paths, match[1])
	}
	return paths
}

// ConflictsOnlyWith reports whether a server-side apply has field conflicts, and all of them are with one
// manager. A conflict whose message is not recognised counts as one with another manager.
func ConflictsOnlyWith(err error, manager string) bool {
	return IsFieldConflict(err) && !slices.ContainsFunc(detailsOf(err).Causes, func(cause metav1.StatusCause) bool {
		return cause.Type == metav1.CauseTypeFieldManagerConflict && !strings.HasPrefix(cause.Message, fmt.Sprintf("conflict with %q", manager))
	})
}
