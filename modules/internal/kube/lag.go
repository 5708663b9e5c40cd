package kube

import (
	"context"
	"net/http"
	"slices"
	"time"

	"gantry.deploy/modules/internal/util/await"
)

// The server judges a write by cached copies of roles, classes, quotas and policies. For a moment after one of those has
// changed, it may refuse what it is about to accept.

const (
	// cacheLag is how long a refusal is doubted. Admission policies are compiled anew once a second.
	cacheLag    = 5 * time.Second
	cacheLagKey = "admission changed in "
)

var (
	cachedGroups = []string{"admissionregistration.k8s.io", "rbac.authorization.k8s.io", "scheduling.k8s.io", "node.k8s.io"}
	cachedKinds  = []string{"ResourceQuota", "LimitRange", "StorageClass.storage.k8s.io", "IngressClass.networking.k8s.io"}
)

// isCached reports whether a write by that HTTP method changes what the server judges other writes by. It looks a
// new namespace or CRD up by itself.
func isCached(o Object, method string) bool {
	kind := o.GroupKind()
	return slices.Contains(cachedGroups, o.GVK().Group) || slices.Contains(cachedKinds, kind) ||
		(kind == "Namespace" || kind == DefinitionKind) && method != http.MethodPost
}

// ExpectLag has this task and the later ones of the run send a refused write again, for the next few seconds.
func (w *Writer) ExpectLag() {
	w.connection.task.Cache(cacheLagKey+w.connection.address, time.Now().Format(time.RFC3339Nano))
}

// outlastLag calls write until the server accepts it, or its refusal can no longer be due to a stale cache.
func (w *Writer) outlastLag(ctx context.Context, write func() error) error {
	const pause = 100 * time.Millisecond
	err := write()
	if !isRefusal(err) {
		return err
	}
	changed, _ := time.Parse(time.RFC3339Nano, w.connection.task.Cached(cacheLagKey+w.connection.address))
	for isRefusal(err) && time.Since(changed) < cacheLag && await.Sleep(ctx, pause) == nil {
		err = write()
	}
	return err
}

// isRefusal reports whether err has a status with which the server turns down an object or a user.
func isRefusal(err error) bool {
	return slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity}, statusCode(err))
}
