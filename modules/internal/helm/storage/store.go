package storage

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/await"
	"gantry.deploy/modules/internal/util/parallel"
)

// ErrRaced reports that another run changed the release since it was read. It is safe to start over.
var ErrRaced = errors.New("another run changed the release at the same time")

// A Store reads and writes the records of one release.
type Store struct {
	reader          *kube.Reader
	writer          *kube.Writer
	name, namespace string
	// kind is Secret or ConfigMap.
	kind string
	// read maps a revision's number to its record, as last read or written.
	read sync.Map
	// planned is what the earlier tasks of a check run would leave, or nil.
	planned *plannedRelease
}

// Open returns the store for a release. It uses Secrets or ConfigMaps, as HELM_DRIVER says.
func Open(ctx context.Context, reader *kube.Reader, writer *kube.Writer, name, namespace string) (*Store, error) {
	s := &Store{reader: reader, writer: writer, name: name, namespace: namespace}
	switch driver := os.Getenv("HELM_DRIVER"); driver {
	case "", "secret", "secrets":
		s.kind = "Secret"
	case "configmap", "configmaps":
		s.kind = "ConfigMap"
	default:
		return nil, fmt.Errorf("HELM_DRIVER is %s, but only releases in Secrets or ConfigMaps are supported", driver)
	}
	return s, s.recall(ctx)
}

func (s *Store) object(number int) kube.Object {
	return kube.New("v1", s.kind, s.namespace, fmt.Sprintf("sh.helm.release.v1.%s.v%d", s.name, number))
}

// List returns the release's history. It reads only the records' labels.
func (s *Store) List(ctx context.Context) (History, error) {
	if s.planned != nil {
		return s.planned.History, nil
	}
	return s.list(ctx, kube.Query{MetadataOnly: true})
}

func (s *Store) list(ctx context.Context, q kube.Query) (History, error) {
	q.Like, q.Labels = s.object(0), "owner=helm,name="+s.name+q.Labels
	objects, err := s.reader.List(ctx, q)
	if err != nil {
		return nil, fmt.Errorf("cannot read the history of release %s in %s: %w", s.name, s.namespace, err)
	}
	h := make(History, len(objects))
	for i, o := range objects {
		labels := o.Texts("metadata", "labels")
		number, err := strconv.Atoi(labels["version"])
		if err != nil || o.Name() != s.object(number).Name() {
			return nil, fmt.Errorf("%s is labelled as a record of release %s, but its name and version label disagree: mend or delete it",
				o, s.name)
		}
		h[i] = Revision{number, Status(labels["status"]), o}
	}
	slices.SortFunc(h, func(a, b Revision) int { return cmp.Compare(a.Number, b.Number) })
	return h, nil
}

// Current returns the newest record that is not superseded, or nil. It takes one request, where
// [Store.Read] takes two, and is all that a task with nothing to change needs.
func (s *Store) Current(ctx context.Context) (*Record, error) {
	if s.planned != nil {
		_, last, err := s.Read(ctx)
		return last, err
	}
	h, err := s.list(ctx, kube.Query{Labels: ",status!=" + string(Superseded)})
	if len(h) == 0 {
		return nil, err
	}
	return s.decode(h[len(h)-1].Number, h[len(h)-1].object)
}

// Read returns the history and its newest record, which is nil if there is none.
func (s *Store) Read(ctx context.Context) (h History, last *Record, err error) {
	for range await.Attempts {
		h, err = s.List(ctx)
		if len(h) == 0 {
			return nil, nil, err
		}
		last, err = s.Load(ctx, h[len(h)-1])
		if err == nil && s.planned == nil && !h.Has(last) {
			err = ErrRaced
		}
		if !errors.Is(err, ErrRaced) {
			break
		}
	}
	return h, last, err
}

// Load returns a revision's record. It asks the server only if that has changed since it was read.
func (s *Store) Load(ctx context.Context, rev Revision) (*Record, error) {
	if rec := s.planned.record(rev); rec != nil {
		return rec, nil
	}
	if rec, isRead := s.read.Load(rev.Number); isRead && rec.(*Record).stored.Version() == rev.object.Version() {
		return rec.(*Record), nil
	}
	o, err := s.reader.Get(ctx, s.object(rev.Number))
	if err != nil {
		return nil, err
	}
	if o == nil {
		return nil, fmt.Errorf("%w: revision %d is gone", ErrRaced, rev.Number)
	}
	rec, err := s.decode(rev.Number, o)
	if err == nil && s.planned != nil {
		rec.Info.Status = rev.Status
	}
	return rec, err
}

func (s *Store) decode(number int, o kube.Object) (*Record, error) {
	packed := o.Text("data", "release")
	if s.kind == "Secret" {
		decoded, _ := base64.StdEncoding.DecodeString(packed) // The server has checked it.
		packed = string(decoded)
	}
	rec, err := unpack(packed)
	if err != nil {
		return nil, fmt.Errorf("revision %d of release %s cannot be decoded: %w. Restore or delete %s in %s",
			number, s.name, err, o, s.namespace)
	}
	rec.stored, rec.labels = o, o.Texts("metadata", "labels")
	s.read.Store(number, rec)
	return rec, nil
}

// Save writes rec with a new status and description. It fails with [ErrRaced] if someone else has written that
// revision since it was read. It ignores the cancellation of ctx, so that the release is always left in a
// known state.
func (s *Store) Save(ctx context.Context, rec *Record, status Status, description string) error {
	next := *rec
	next.Info.Status, next.Info.Description = status, description
	packed, err := s.Pack(&next)
	if err != nil {
		return err
	}
	o, write, timeLabel := s.object(rec.Version), s.writer.Create, "createdAt"
	if rec.stored != nil {
		o, write, timeLabel = rec.stored.Clone(), s.writer.Replace, "modifiedAt"
	}
	if s.kind == "Secret" {
		o["type"], packed = "helm.sh/release.v1", base64.StdEncoding.EncodeToString([]byte(packed))
	}
	o.Set(packed, "data", "release")
	next.labels = map[string]string{}
	maps.Copy(next.labels, rec.labels)
	maps.Copy(next.labels, map[string]string{
		"owner": "helm", "name": s.name, "version": strconv.Itoa(rec.Version), "status": string(status),
		timeLabel: strconv.FormatInt(time.Now().Unix(), 10),
	})
	for key, value := range next.labels {
		o.Set(value, "metadata", "labels", key)
	}

	next.stored, err = write(context.WithoutCancel(ctx), o)
	switch {
	case rec.stored == nil && apierrors.IsNotFound(err):
		return fmt.Errorf("%w; create the namespace first, or set create_namespace", err)
	case kube.IsRace(err):
		return fmt.Errorf("%w: %w", ErrRaced, err)
	case err != nil:
		return fmt.Errorf("cannot record revision %d as %s: %w", rec.Version, status, err)
	}
	*rec = next
	s.read.Store(rec.Version, rec)
	return nil
}

// Pack returns a record as it is stored, or an error if it would not fit.
func (s *Store) Pack(rec *Record) (string, error) {
	packed, err := rec.pack()
	if err == nil && len(packed) > maxPackedBytes {
		err = fmt.Errorf("the release packs to %d bytes, but a %s holds %d: leave files out with .helmignore, or split the chart",
			len(packed), s.kind, maxPackedBytes)
	}
	return packed, err
}

// Discard deletes a record that was saved.
func (s *Store) Discard(ctx context.Context, rec *Record) error {
	return s.writer.Delete(context.WithoutCancel(ctx), rec.stored)
}

// Confirm returns the history. It fails with [ErrRaced] unless last is unchanged and still the newest record.
func (s *Store) Confirm(ctx context.Context, last *Record) (History, error) {
	h, err := s.List(ctx)
	if err == nil && (len(h) == 0 || !h[len(h)-1:].Has(last)) {
		err = ErrRaced
	}
	return h, err
}

// Supersede marks the deployed and the uninstalled revisions in h as superseded.
func (s *Store) Supersede(ctx context.Context, h History) error {
	for _, rev := range h {
		if rev.Status != Deployed && rev.Status != Uninstalled {
			continue
		}
		rec, err := s.Load(ctx, rev)
		if err == nil {
			err = s.Save(ctx, rec, Superseded, rec.Info.Description)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Delete deletes the revisions in h. Those that are not superseded are deleted last and in order, so that an
// interrupted run never leaves an older revision as the current one.
func (s *Store) Delete(ctx context.Context, h History) error {
	remove := func(ctx context.Context, rev Revision) error { return s.writer.Delete(ctx, rev.object) }
	retired := 0
	for retired < len(h)-1 && h[retired].Status == Superseded {
		retired++
	}
	if err := parallel.Each(ctx, kube.Concurrency, h[:retired], remove); err != nil {
		return err
	}
	return parallel.Each(ctx, 1, h[retired:], remove)
}
