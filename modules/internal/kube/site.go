package kube

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// flowSchemaHeader is where the API server's flow control gives the UID of the FlowSchema that a request matched. That
// is an object of the cluster, so two answers with the same UID come from the same cluster.
const flowSchemaHeader = "X-Kubernetes-PF-FlowSchema-UID"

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

// userOf hashes all that decides who the server takes the user for.
func userOf(config *rest.Config) string {
	login, _ := json.Marshal([]any{
		config.BearerToken, config.BearerTokenFile, config.Username, config.CertFile, config.CertData,
		config.Impersonate, config.AuthProvider, config.ExecProvider,
	})
	return fmt.Sprintf("%x", sha256.Sum256(login))
}

// Identify returns [Connection.Place] together with the UID of the namespace kube-system, if the user may read
// it.
func (c *Connection) Identify(ctx context.Context) (moduleutil.Target, error) {
	c.identifying.Lock()
	defer c.identifying.Unlock()
	if c.identity == nil {
		id, err := c.clusterID(ctx)
		if err != nil {
			return c.Place(), fmt.Errorf("cannot tell which cluster this is: %w", err)
		}
		c.identity = new(c.Place())
		c.identity.ClusterID = id
	}
	return *c.identity, nil
}

// IdentifyEarly starts [Connection.Identify] in the background, for a task that expects its plan to change something.
func (c *Connection) IdentifyEarly(ctx context.Context) { parallel.Start(ctx, c.Identify) }

// clusterID takes the UID from an earlier task if the latest answer to this one shows that it comes from the same
// cluster. The address and the authority cannot show that, since a new cluster may keep both.
func (c *Connection) clusterID(ctx context.Context) (string, error) {
	key := func(flowSchema string) string {
		return fmt.Sprintf("cluster %.16x", sha256.Sum256(fmt.Appendln(nil, c.address, c.authority, c.user, flowSchema)))
	}
	if id := c.task.Cached(key(ptr.Deref(c.flowSchema.Load(), ""))); id != "" {
		return id, nil
	}
	got, err := c.call(ctx, request{method: http.MethodGet, path: "/api/v1/namespaces/kube-system"})
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return "", err
	}
	namespace, _ := FromJSON(got.body)
	if flowSchema := got.header.Get(flowSchemaHeader); flowSchema != "" {
		c.task.Cache(key(flowSchema), namespace.UID())
	}
	return namespace.UID(), nil
}
