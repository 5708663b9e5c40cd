package charts

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/tree"
	"gantry.deploy/moduleutil"
)

// A Cluster answers the lookup calls of templates. It caches each answer, so that all renderings for one plan
// see the same objects.
type Cluster struct {
	reader *kube.Reader
	// answers maps a question to the function that returns its answer, and crds a manifest.
	answers, crds sync.Map
	asking        atomic.Int32
	// sawSecret and sawMasked tell that a lookup found a Secret, or a planned object with a hidden value.
	sawSecret, sawMasked atomic.Bool
}

// NewCluster returns a Cluster that looks objects up through reader.
func NewCluster(reader *kube.Reader) *Cluster { return &Cluster{reader: reader} }

func (c *Cluster) isAsking() bool { return c != nil && c.asking.Load() > 0 }

// CRDs returns the objects in a chart's crds/ folders. They are large, and so parsed once.
func (c *Cluster) CRDs(ctx context.Context, chart *sdk.Chart) ([]kube.Object, error) {
	manifest := chart.CRDs()
	return once(&c.crds, manifest, func() ([]kube.Object, error) { return kube.ParseConcurrently(ctx, manifest) })
}

func (c *Cluster) expectCRDs(ctx context.Context, chart *sdk.Chart) (apis []string, err error) {
	crds, err := c.CRDs(ctx, chart)
	return c.reader.Discovery().Expect(crds...), err
}

func once(cache *sync.Map, key any, find func() ([]kube.Object, error)) ([]kube.Object, error) {
	stored, _ := cache.LoadOrStore(key, sync.OnceValues(find))
	return stored.(func() ([]kube.Object, error))()
}

// lookupEdits selects the values that a probe changes in the objects that lookup returns.
type lookupEdits struct {
	secrets, masked bool
}

func (c *Cluster) lookup(ctx context.Context, apis []string, edits lookupEdits) sdk.Lookup {
	return func(apiVersion, kind, namespace, name string) ([]map[string]any, error) {
		c.asking.Add(1)
		defer c.asking.Add(-1)
		found, err := once(&c.answers, [4]string{apiVersion, kind, namespace, name}, func() ([]kube.Object, error) {
			return c.find(ctx, kube.New(apiVersion, kind, namespace, name))
		})
		// As in Helm, a kind that is missing is an empty result, and an API version that is, an error.
		if errors.Is(err, kube.ErrUnknownKind) && slices.Contains(apis, apiVersion) {
			return nil, sdk.ErrNoKind
		} else if errors.Is(err, kube.ErrUnknownKind) {
			return nil, fmt.Errorf("%w, so guard the lookup with .Capabilities.APIVersions.Has", err)
		}
		copies := make([]map[string]any, len(found))
		for i, o := range found {
			copies[i] = c.present(o, edits)
		}
		return copies, err
	}
}

func (c *Cluster) find(ctx context.Context, like kube.Object) (found []kube.Object, err error) {
	namespaced, err := c.reader.Discovery().IsNamespaced(ctx, like)
	if !namespaced {
		like = kube.New(like.Text("apiVersion"), like.Kind(), "", like.Name())
	}
	switch {
	case err != nil:
	case like.Name() == "":
		found, err = c.reader.List(ctx, kube.Query{Like: like})
	case !namespaced || like.Namespace() != "":
		var live kube.Object
		live, err = c.reader.Get(ctx, like)
		if live != nil {
			found = []kube.Object{live}
		}
	}
	if like.IsSecret() && len(found) > 0 {
		c.sawSecret.Store(true)
	}
	return found, err
}

// present returns a copy of o for the templates.
func (c *Cluster) present(o kube.Object, edits lookupEdits) kube.Object {
	// Both are valid as base64 and as text, since either may be what was hidden.
	standIn := "dW5rbm93bkEx"
	if edits.masked {
		standIn = "dW5rbm93bkIy"
	}
	copied := kube.Object(tree.Edit(map[string]any(o), func(text string) string {
		if text != moduleutil.Masked || !o.IsPlanned() {
			return text
		}
		c.sawMasked.Store(true)
		return standIn
	}))
	if edits.secrets && o.IsSecret() {
		for key, encoded := range copied.Texts("data") {
			text, _ := base64.StdEncoding.DecodeString(encoded) // The server has checked it.
			copied.Set(base64.StdEncoding.EncodeToString([]byte(perturb(string(text)))), "data", key)
		}
	}
	return copied
}

// foundSecrets returns the Secrets that templates have looked up.
func (c *Cluster) foundSecrets() (secrets []kube.Object) {
	if c == nil || !c.sawSecret.Load() {
		return nil
	}
	c.answers.Range(func(question, answer any) bool {
		if question.([4]string)[1] == "Secret" {
			found, _ := answer.(func() ([]kube.Object, error))()
			secrets = append(secrets, found...)
		}
		return true
	})
	return secrets
}
