package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/moduleutil"
)

// A Writer creates, changes and deletes a cluster's objects, and marks the task changed when it does.
type Writer struct {
	connection *Connection
	discovery  *Discovery
	// reader reads an object back after a write whose outcome is unknown.
	reader         *Reader
	manager        string
	dryRun, strict bool
}

// Manager returns the name of the field manager.
func (w *Writer) Manager() string { return w.manager }

// DryRun returns a Writer whose writes the server checks and answers, but does not store. With strict,
// the server refuses a field that it would otherwise drop.
func (w *Writer) DryRun(strict bool) *Writer {
	dry := *w
	dry.dryRun, dry.strict = true, strict
	return &dry
}

// write makes a request that changes o. Once an attempt's outcome is unknown, o is read back before
// each further one, and landed says whether what was read shows the write.
func (w *Writer) write(ctx context.Context, o Object, r request, landed func(live Object) bool) (written Object, err error) {
	err = w.outlastLag(ctx, func() error {
		written, err = w.send(ctx, o, r, landed)
		return err
	})
	if err == nil && !w.dryRun && isCached(o, r.method) {
		w.ExpectLag()
	}
	return written, err
}

func (w *Writer) send(ctx context.Context, o Object, r request, landed func(live Object) bool) (written Object, err error) {
	if r.query == nil {
		r.query = url.Values{}
	}
	if r.method != http.MethodDelete {
		r.query.Set("fieldManager", w.manager)
	}
	if w.strict {
		r.query.Set("fieldValidation", "Strict")
	}
	if w.dryRun {
		r.query.Set("dryRun", "All")
		got, err := w.connection.call(WithoutWebhookRetries(ctx), r)
		if err != nil {
			return nil, err
		}
		return FromJSON(got.body)
	}
	if err := errors.Join(context.Cause(ctx), moduleutil.CheckWrite(ctx, r.method)); err != nil {
		return nil, err
	}
	uncertain := false
	err = w.connection.retry(ctx, func() error {
		got, err := w.connection.attempt(ctx, r)
		if err == nil {
			written, err = FromJSON(got.body)
			return err
		}
		code := statusCode(err)
		uncertain = uncertain || code == 0 || code >= 500 && DownWebhook(err) == ""
		if !uncertain {
			return err
		}
		live, readErr := w.reader.Get(ctx, o)
		if readErr != nil {
			w.connection.task.MarkChanged()
			return errors.New(err.Error() + "; it may have been written all the same: " + readErr.Error()) // Not to be retried.
		}
		if landed(live) {
			written, err = live, nil
		} else if r.method != http.MethodPost && live.Version() != o.Version() {
			w.connection.task.MarkChanged()
		}
		return err
	})
	if err == nil && (r.method == http.MethodDelete || r.method == http.MethodPost || written.Follows(o)) {
		w.connection.task.MarkChanged()
	}
	return written, err
}

// Create creates o and returns it as the server stored it.
func (w *Writer) Create(ctx context.Context, o Object) (live Object, err error) {
	path, err := w.discovery.collectionPath(ctx, o)
	if err == nil {
		err = await.Retry(ctx, apierrors.IsConflict, func() error { // With a quota's counter.
			live, err = w.write(ctx, o, request{method: http.MethodPost, path: path, body: o.JSON()}, func(live Object) bool {
				return live != nil && holdsData(live, o)
			})
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot create %s: %w", o, err)
	}
	return live, nil
}

// Replace overwrites the object with o, unless it has changed since the version that o names.
func (w *Writer) Replace(ctx context.Context, o Object) (live Object, err error) {
	path, err := w.discovery.objectPath(ctx, o)
	if err == nil {
		live, err = w.write(ctx, o, request{method: http.MethodPut, path: path, body: o.JSON()}, func(live Object) bool {
			return live != nil && live.Version() != o.Version() && o["data"] != nil && holdsData(live, o)
		})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot replace %s: %w", o, err)
	}
	return live, nil
}

// holdsData reports whether live has the same data as o. If not, another run wrote that Secret or ConfigMap.
func holdsData(live, o Object) bool { return maps.Equal(live.Texts("data"), o.Texts("data")) }

// A Patch is the type and body of a PATCH request. It must be safe to send twice, so it either sets absolute
// values or names a resourceVersion.
type Patch struct {
	Type types.PatchType
	Body []byte
	// Force makes a server-side apply take over the fields that other managers own.
	Force bool
}

// Patch changes the object that was read as live, and returns it as stored.
func (w *Writer) Patch(ctx context.Context, live Object, patch Patch) (patched Object, err error) {
	r := request{method: http.MethodPatch, contentType: string(patch.Type), body: patch.Body}
	if patch.Force {
		r.query = url.Values{"force": {"true"}}
	}
	r.path, err = w.discovery.objectPath(ctx, live)
	if err == nil {
		patched, err = w.write(ctx, live, r, func(Object) bool { return false })
	}
	if err != nil {
		return nil, fmt.Errorf("cannot patch %s: %w", live, err)
	}
	return patched, nil
}

// Delete deletes o if it exists, and leaves its dependants to the garbage collector. If o has a UID, a newer
// object of the same name is not deleted.
func (w *Writer) Delete(ctx context.Context, o Object) error { return w.DeleteWith(ctx, o, nil) }

// DeleteWith is [Writer.Delete] with fields of the API's DeleteOptions. A precondition among them must hold.
func (w *Writer) DeleteWith(ctx context.Context, o, given Object) error {
	options := Object{"propagationPolicy": "Background"}
	if o.UID() != "" {
		options.Set(o.UID(), "preconditions", "uid")
	}
	maps.Copy(options, given)
	if w.dryRun {
		options["dryRun"] = []any{"All"} // The server reads no query beside a body.
	}
	path, err := w.discovery.objectPath(ctx, o)
	if err == nil {
		_, err = w.write(ctx, o, request{method: http.MethodDelete, path: path, body: options.JSON()}, func(live Object) bool {
			return live == nil || live.IsTerminating()
		})
	}
	spared := apierrors.IsConflict(err) && o.UID() != "" && given["preconditions"] == nil
	if err != nil && !spared && !apierrors.IsNotFound(err) && !errors.Is(err, ErrUnknownKind) {
		return fmt.Errorf("cannot delete %s: %w", o, err)
	}
	return nil
}
