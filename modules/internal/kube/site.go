package kube

import (
	"context"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"gantry.deploy/moduleutil"
)

// Place returns the cluster's address, and a hash of the authority that its certificate is checked against.
// An address without an authority of its own may be a proxy for many clusters, so the context is named then.
func (c *Connection) Place() moduleutil.Target {
	place := moduleutil.Target{Cluster: c.address, ClusterCA: c.authority}
	if c.authority == "" && c.context != "" {
		place.Login = "context " + c.context
	}
	return place
}

// authorityOf hashes the first certificate that the server's may be signed by, however its file is laid out.
func authorityOf(config *rest.Config) string {
	file, _ := os.ReadFile(config.CAFile) // There may be none.
	if block, _ := pem.Decode(append(file, config.CAData...)); block != nil {
		return fmt.Sprintf("%x", sha256.Sum256(block.Bytes))
	}
	return ""
}

// Identify returns [Connection.Place] together with the UID of the namespace kube-system, if the user may read
// it.
func (c *Connection) Identify(ctx context.Context) (moduleutil.Target, error) {
	c.identifying.Lock()
	defer c.identifying.Unlock()
	if c.identity == nil {
		got, err := c.call(ctx, request{method: http.MethodGet, path: "/api/v1/namespaces/kube-system"})
		if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
			return c.Place(), fmt.Errorf("cannot tell which cluster this is: %w", err)
		}
		namespace, _ := FromJSON(got.body)
		c.identity = new(c.Place())
		c.identity.ClusterID = namespace.UID()
	}
	return *c.identity, nil
}
