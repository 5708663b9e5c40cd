package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/util/await"
)

const definitionTimeout = time.Minute

// write makes a request that changes o. Once an attempt's outcome is unknown, o is read back before
// each further one, and landed says whether what was read shows the write.
func (c *Client) write(ctx context.Context, o Object, r request, landed func(live Object) bool) (written Object, err error) {
	if r.method != http.MethodDelete {
		r.query = url.Values{"fieldManager": {c.manager}}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	uncertain := false
	err = c.retry(ctx, func() error {
		got, err := c.attempt(ctx, r)
		if err == nil {
			written, err = got.object()
			return err
		}
		code := statusCode(err)
		if uncertain = uncertain || code == 0 || code >= 500; !uncertain {
			return err
		}
		live, readErr := c.Get(ctx, o)
		if readErr != nil {
			c.task.MarkChanged()
			return errors.New(err.Error() + "; it may have been written all the same: " + readErr.Error()) // Not to be retried.
		}
		if landed(live) {
			written, err = live, nil
		}
		return err
	})
	if err == nil && (r.method == http.MethodDelete || written.Version() != o.Version()) {
		c.task.MarkChanged()
	}
	return written, err
}

// Create makes o and returns it as stored. It waits for a CustomResourceDefinition to be usable.
func (c *Client) Create(ctx context.Context, o Object) (live Object, err error) {
	path, err := c.collectionPath(ctx, o)
	if err == nil {
		err = await.Retry(ctx, apierrors.IsConflict, func() error { // With a quota's counter.
			live, err = c.write(ctx, o, request{method: http.MethodPost, path: path, body: encode(o)}, func(live Object) bool {
				return live != nil && holdsData(live, o)
			})
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot create %s: %w", o, err)
	}
	if len(c.Expect(o)) > 0 {
		err = c.WaitUntilReady(ctx, []Object{o}, Wait{Timeout: definitionTimeout})
	}
	return live, err
}

// Replace overwrites the object with o, unless it has changed since the version that o names.
func (c *Client) Replace(ctx context.Context, o Object) (live Object, err error) {
	path, err := c.objectPath(ctx, o)
	if err == nil {
		live, err = c.write(ctx, o, request{method: http.MethodPut, path: path, body: encode(o)}, func(live Object) bool {
			return live != nil && live.Version() != o.Version() && holdsData(live, o) && len(differences(o, live)) == 0
		})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot replace %s: %w", o, err)
	}
	return live, nil
}

// holdsData tells one's own Secret or ConfigMap from one that another run wrote under that name.
func holdsData(live, o Object) bool { return maps.Equal(live.Texts("data"), o.Texts("data")) }

// patch takes the live object from written to wanted.
func (c *Client) patch(ctx context.Context, written, wanted, live Object, strategy Strategy) error {
	p, err := newPatch(written, wanted, live, strategy)
	if err != nil || p.isEmpty() {
		return err
	}
	path, err := c.objectPath(ctx, live)
	if err != nil {
		return err
	}
	_, err = c.write(ctx, live, p.request(path), func(now Object) bool {
		// A patch states values and not steps, so it is safe to send again where this cannot tell.
		left, err := newPatch(written, wanted, now, strategy)
		return now != nil && err == nil && left.isEmpty()
	})
	return err
}

// Delete removes o if it exists, and leaves its dependants to the garbage collector. Where o has a
// UID, a newer object of the same name is spared.
func (c *Client) Delete(ctx context.Context, o Object) error {
	options := Object{"propagationPolicy": "Background"}
	if o.UID() != "" {
		options.Set(o.UID(), "preconditions", "uid")
	}
	path, err := c.objectPath(ctx, o)
	if err == nil {
		_, err = c.write(ctx, o, request{method: http.MethodDelete, path: path, body: encode(options)}, func(live Object) bool {
			return live == nil || live.isTerminating()
		})
	}
	spared := apierrors.IsConflict(err) && o.UID() != ""
	if err != nil && !spared && !apierrors.IsNotFound(err) && !errors.Is(err, ErrUnknownKind) {
		return fmt.Errorf("cannot delete %s: %w", o, err)
	}
	return nil
}

func (o Object) isTerminating() bool { return o.Text("metadata", "deletionTimestamp") != "" }

// IsRace reports whether a write failed because someone else made, changed or removed the object.
func IsRace(err error) bool {
	return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

func encode(o Object) []byte {
	data, _ := json.Marshal(o) // It holds only what JSON has.
	return data
}
