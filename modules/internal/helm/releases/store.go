package releases

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/util/await"
)

// A revision is a record as its labels describe it. Records are large, so few are read whole.
type revision struct {
	number int
	status release.Status
	object kube.Object
}

// A history lists a release's revisions, the oldest first.
type history []revision

// newest returns the number of the last revision in one of the states, or 0.
func (h history) newest(states ...release.Status) int {
	for _, rev := range slices.Backward(h) {
		if slices.Contains(states, rev.status) {
			return rev.number
		}
	}
	return 0
}

func (r *Release) recordObject(number int) kube.Object {
	return kube.New("v1", r.recordKind, r.namespace, fmt.Sprintf("sh.helm.release.v1.%s.v%d", r.name, number))
}

func (r *Release) list(ctx context.Context) (history, error) {
	objects, err := r.cluster.List(ctx, kube.Query{Like: r.recordObject(0), Labels: "owner=helm,name=" + r.name, MetadataOnly: true})
	if err != nil {
		return nil, fmt.Errorf("cannot read the history of release %s in %s: %w", r.name, r.namespace, err)
	}
	h := make(history, len(objects))
	for i, o := range objects {
		labels := o.Texts("metadata", "labels")
		number, err := strconv.Atoi(labels["version"])
		if err != nil || o.Name() != r.recordObject(number).Name() {
			return nil, fmt.Errorf("%s is labelled as a record of release %s, but its name and version label disagree: mend or delete it",
				o, r.name)
		}
		h[i] = revision{number, release.Status(labels["status"]), o}
	}
	slices.SortFunc(h, func(a, b revision) int { return cmp.Compare(a.number, b.number) })
	return h, nil
}

// read returns the history, and makes its newest record the last.
func (r *Release) read(ctx context.Context) (history, error) {
	for attempt := 1; ; attempt++ {
		h, err := r.list(ctx)
		if err != nil {
			return nil, err
		}
		if len(h) == 0 {
			r.last = nil
			return nil, nil
		}
		last, err := r.load(ctx, h[len(h)-1].number)
		if err == nil && last.stored.Version() != h[len(h)-1].object.Version() {
			err = errRaced
		}
		if err == nil {
			r.last = last
		}
		if !errors.Is(err, errRaced) || attempt == await.Attempts {
			return h, err
		}
	}
}

func (r *Release) load(ctx context.Context, number int) (*record, error) {
	o, err := r.cluster.Get(ctx, r.recordObject(number))
	if err != nil {
		return nil, err
	}
	if o == nil {
		return nil, fmt.Errorf("%w: revision %d is gone", errRaced, number)
	}
	packed := o.Text("data", "release")
	if r.recordKind == "Secret" {
		decoded, _ := base64.StdEncoding.DecodeString(packed) // The server has checked it.
		packed = string(decoded)
	}
	rec, err := unpack(packed)
	if err != nil {
		return nil, fmt.Errorf("revision %d of release %s cannot be decoded: %w. Restore or delete %s in %s",
			number, r.name, err, o, r.namespace)
	}
	rec.stored, rec.labels = o, o.Texts("metadata", "labels")
	return rec, nil
}

// earlier returns a revision of the history that was read, and spares a request for the last.
func (r *Release) earlier(ctx context.Context, number int) (*record, error) {
	if r.last.Version == number {
		return r.last, nil
	}
	return r.load(ctx, number)
}

// save writes rec in a new state. It fails with errRaced if someone else has written that revision
// since it was read. An interrupt does not stop it, or nobody would know how the release was left.
func (r *Release) save(ctx context.Context, rec *record, status release.Status, description string) error {
	next := *rec
	next.Info.Status, next.Info.Description = status, description
	packed, err := next.pack()
	if err != nil {
		return err
	}
	if len(packed) > maxPackedBytes {
		return fmt.Errorf("the release packs to %d bytes, but a %s holds %d: leave files out with .helmignore, or split the chart",
			len(packed), r.recordKind, maxPackedBytes)
	}
	o, write, stamp := r.recordObject(rec.Version), r.cluster.Create, "createdAt"
	if rec.stored != nil {
		o, write, stamp = rec.stored.Clone(), r.cluster.Replace, "modifiedAt"
	}
	if r.recordKind == "Secret" {
		o["type"], packed = "helm.sh/release.v1", base64.StdEncoding.EncodeToString([]byte(packed))
	}
	o.Set(packed, "data", "release")
	labels := map[string]string{}
	maps.Copy(labels, rec.labels)
	maps.Copy(labels, map[string]string{
		"owner": "helm", "name": r.name, "version": strconv.Itoa(rec.Version), "status": status.String(),
		stamp: strconv.FormatInt(time.Now().Unix(), 10),
	})
	for key, value := range labels {
		o.Set(value, "metadata", "labels", key)
	}

	next.stored, err = write(context.WithoutCancel(ctx), o)
	switch {
	case rec.stored == nil && apierrors.IsNotFound(err):
		return fmt.Errorf("%w; create the namespace first, or set create_namespace", err)
	case kube.IsRace(err):
		return fmt.Errorf("%w: %w", errRaced, err)
	case err != nil:
		return fmt.Errorf("cannot record revision %d as %s: %w", rec.Version, status, err)
	}
	next.labels = labels
	*rec = next
	return nil
}

// isUntouched reports whether rec is in h as it was last read or written.
func (h history) isUntouched(rec *record) bool {
	return slices.ContainsFunc(h, func(rev revision) bool {
		return rev.number == rec.Version && rev.object.Version() == rec.stored.Version()
	})
}

// confirmLast fails with errRaced unless the last record is still the last, and as it was.
func (r *Release) confirmLast(ctx context.Context) (history, error) {
	h, err := r.list(ctx)
	if err == nil && (len(h) == 0 || !h[len(h)-1:].isUntouched(r.last)) {
		err = errRaced
	}
	return h, err
}

// supersede retires the revisions of h, but for the last record, that are deployed or uninstalled.
func (r *Release) supersede(ctx context.Context, h history) error {
	for _, rev := range h {
		if rev.number == r.last.Version || rev.status != release.StatusDeployed && rev.status != release.StatusUninstalled {
			continue
		}
		rec, err := r.load(ctx, rev.number)
		if err == nil {
			err = r.save(ctx, rec, release.StatusSuperseded, rec.Info.Description)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prune deletes the oldest revisions beyond keep, but not the last or the deployed one, and returns
// those that are left.
func (r *Release) prune(ctx context.Context, h history, keep int) (left history, err error) {
	excess, deployed := len(h)-keep, h.newest(release.StatusDeployed)
	for _, rev := range h {
		if keep <= 0 || excess <= 0 || rev.number == deployed || rev.number == r.last.Version {
			left = append(left, rev)
			continue
		}
		if err := r.cluster.Delete(ctx, rev.object); err != nil {
			return nil, err
		}
		excess--
	}
	return left, nil
}
