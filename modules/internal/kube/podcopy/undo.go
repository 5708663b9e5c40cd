package podcopy

import (
	"context"
	"slices"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/modules/internal/kube/pods"
	"gantry.deploy/moduleutil"
)

// Undo takes back a copy to a pod.
func Undo(ctx context.Context, task *moduleutil.Task, connection access.Connection, order moduleutil.Undo[Facts]) error {
	client, err := connection.Connect(task)
	if err != nil {
		return err
	}
	_, err = moduleutil.Converge(ctx, task, client.Connection, undoing{client, order})
	return err
}

// An undoing is the [moduleutil.Resource] for the undo of one copy.
type undoing struct {
	client *kube.Client
	order  moduleutil.Undo[Facts]
}

// A wayBack holds the paths to remove, the innermost first, and the earlier files to write.
type wayBack struct {
	container container
	removed   []string
	restored  []listed
}

func (u undoing) Read(ctx context.Context) (wayBack, error) {
	task, facts, namespace := u.client.Task(), u.order.Facts, u.order.Target.Namespace
	pod, err := pods.Find(ctx, u.client, namespace, facts.Pod)
	if err != nil || len(facts.Files) == 0 {
		return wayBack{}, err
	}
	if pod.Live == nil {
		task.Keptf("The pod %s is gone, so what was copied to a volume of it stays", facts.Pod)
		return wayBack{}, nil
	}
	if err := pod.CheckRunning(facts.Container); err != nil {
		return wayBack{}, err
	}
	way := wayBack{container: container{u.client.Connection, namespace, facts.Pod, facts.Container, pod.Live.UID()}}
	var paths []string
	for _, r := range facts.Files {
		paths = append(paths, r.Path)
	}
	live, err := way.container.list(ctx, paths...)
	if err != nil {
		return way, err
	}
	for i, r := range slices.Backward(facts.Files) {
		if err := u.decide(ctx, &way, r, live[i].file); err != nil {
			return way, err
		}
	}
	return way, nil
}

// decide adds one path to the way back, or says why it stays.
func (u undoing) decide(ctx context.Context, way *wayBack, r record, now file) error {
	task := u.client.Task()
	// In a check, the undo of a later copy has not put the file back as this one left it.
	isPredicted, err := pods.MayBeWritten(ctx, u.client, way.container.namespace, r.Path)
	if err != nil {
		return err
	}
	var earlier earlierContent
	isKept, err := u.order.Value(valueName(r.Path), &earlier)
	found := now.fingerprint(r.Path, r.IsSlow)
	isAsLeft := found == r.After || isPredicted
	switch {
	case found == r.Before && (now.kind != regular || now.mode == r.Mode || !isAsLeft):
	case !isAsLeft && way.container.uid != u.order.Facts.UID: // A new pod has its image's file.
	case !isAsLeft:
		task.Unrestoredf("%s in the pod %s has been written since, and stays", r.Path, way.container.pod)
	case r.Before == "":
		way.removed = append(way.removed, r.Path)
	case r.Link != "":
		way.restored = append(way.restored, listed{r.Path, file{link: r.Link}})
	case r.IsLost:
		task.Keptf("%s in the pod %s stays, since the earlier file was not kept", r.Path, way.container.pod)
	case !isKept:
		task.Unrestoredf("%s in the pod %s stays, since the earlier file may hold a secret and only the apply remembered it", r.Path, way.container.pod)
	default:
		f := sourceOfText(task, r.Path, earlier.Text+string(earlier.Data)).files["."]
		f.mode, f.uid, f.gid = r.Mode, r.UID, r.GID
		way.restored = append(way.restored, listed{r.Path, f})
	}
	return err
}

func (u undoing) Plan(way wayBack) (moduleutil.Plan, struct{}, error) {
	target := u.order.Target
	plan := moduleutil.Plan{Target: moduleutil.Target{Kind: target.Kind, Name: target.Name, Namespace: target.Namespace}}
	for _, path := range way.removed {
		plan.Changes = append(plan.Changes, moduleutil.Change{Action: moduleutil.Remove, Kind: "File", Name: path})
	}
	for _, f := range way.restored {
		plan.Changes = append(plan.Changes, moduleutil.Change{Action: moduleutil.Modify, Kind: "File", Name: f.path})
	}
	return plan, struct{}{}, nil
}

func (u undoing) Write(ctx context.Context, way wayBack, _ struct{}) (wayBack, error) {
	task := u.client.Task()
	task.MarkChanged()
	if err := way.container.write(ctx, way.restored, "-p"); err != nil {
		return way, err
	}
	if err := way.container.remove(ctx, way.removed); err != nil {
		return way, err
	}
	left, err := way.container.list(ctx, way.removed...)
	for _, f := range left {
		if f.exists() {
			task.Keptf("%s in the pod %s stays, since it is not empty", f.path, way.container.pod)
		}
	}
	return way, err
}

func (u undoing) Predict(forecast *moduleutil.Forecast, way wayBack, _ struct{}) wayBack {
	for _, path := range slices.Concat(way.removed, pathsOf(way.restored)) {
		pods.PredictWrite(forecast, way.container.namespace, path)
	}
	return way
}

func (undoing) Outputs(wayBack) map[string]string { return nil }
