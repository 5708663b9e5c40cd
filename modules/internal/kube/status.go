package kube

import (
	"errors"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// statusOf returns the API server's Status behind err, or the zero Status if the server gave none.
func statusOf(err error) metav1.Status {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return refusal.ErrStatus
	}
	return metav1.Status{}
}

func detailsOf(err error) metav1.StatusDetails {
	if details := statusOf(err).Details; details != nil {
		return *details
	}
	return metav1.StatusDetails{}
}

// statusCode returns the HTTP status behind err, or 0 if the server gave none.
func statusCode(err error) int { return int(statusOf(err).Code) }

// Reason returns the HTTP status behind err in words, or "" if the server gave none.
func Reason(err error) string { return http.StatusText(statusCode(err)) }

// IsRace reports whether a write failed because someone else made, changed or removed the object.
func IsRace(err error) bool {
	return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

// IsUnserved reports whether a request failed because the server does not serve the object's kind. The
// server's 404 then names no object, whereas one for a missing namespace or role does.
func IsUnserved(err error) bool {
	return errors.Is(err, ErrUnknownKind) || statusOf(err).Reason == metav1.StatusReasonNotFound && detailsOf(err).Name == ""
}

// IsMissingNamespace reports whether a write failed because the namespace does not exist.
func IsMissingNamespace(err error, namespace string) bool {
	details := detailsOf(err)
	return apierrors.IsNotFound(err) && details.Group == "" && details.Kind == "namespaces" && details.Name == namespace
}

// IsInvalidAt reports whether the server refused an object for the value of a field, such as metadata.uid.
func IsInvalidAt(err error, field string) bool { return slices.Contains(InvalidFields(err), field) }

// InvalidFields returns the paths of the fields for whose values the server refused an object. A policy's refusal may
// have the same status, and names no field.
func InvalidFields(err error) (paths []string) {
	for _, cause := range detailsOf(err).Causes {
		if apierrors.IsInvalid(err) && cause.Field != "" {
			paths = append(paths, cause.Field)
		}
	}
	return paths
}

// NamesResource reports whether a refusal's details say which resource it is for. Those of the server's own checks do, and
// most webhooks' do not.
func NamesResource(err error) bool { return detailsOf(err).Kind != "" }

// IsFieldConflict reports whether a server-side apply failed because other managers own some of its fields.
func IsFieldConflict(err error) bool {
	return apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}
