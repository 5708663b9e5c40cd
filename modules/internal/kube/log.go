package kube

import (
	"context"
	"net/http"
	"net/url"
)

// WholeLog returns a pod's log as the parameters of Kubernetes' PodLogOptions select it. Unlike [Reader.Log], it is retried.
func (r *Reader) WholeLog(ctx context.Context, pod Object, parameters url.Values) ([]byte, error) {
	path, err := podPath(pod.Namespace(), pod.Name())
	if err != nil {
		return nil, err
	}
	got, err := r.connection.call(ctx, request{method: http.MethodGet, path: path + "/log", accept: "*/*", query: parameters})
	return got.body, err
}
