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
	dryRunBarred   = regexp.MustCompile(`cannot \w+ resource "|does not support dry run`)
	anotherObject  = regexp.MustCompile(`not found|was found|does not exist|already allocated|RBAC permissions not currently held`)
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

// IsDryRunBarred reports whether the server did not judge a dry run, because the user may not write or a
// webhook takes no dry runs. If the message is not recognised, the answer counts as a refusal of the object.
func IsDryRunBarred(err error) bool { return dryRunBarred.MatchString(statusOf(err).Message) }

// IsDenial reports whether an admission webhook or policy refused the object. Either may choose any status
// code. If the message is not recognised, a change to that webhook or policy is not expected to help.
func IsDenial(err error) bool { return strings.Contains(statusOf(err).Message, "denied") }

// BlamesAnother reports whether a refusal is due to another object, which may yet be made or removed. If
// the message is not recognised, the refusal counts as final.
func BlamesAnother(err error) bool { return anotherObject.MatchString(statusOf(err).Message) }

// BlamesMissing is [BlamesAnother] for a missing object of that name, such as a pod's ServiceAccount.
func BlamesMissing(err error, name string) bool {
	return strings.Contains(statusOf(err).Message, `"`+name+`" not found`)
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
