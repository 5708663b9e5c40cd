// Package podcopy copies files to and from a pod, for the module k8s_cp.
package podcopy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/modules/internal/kube/pods"
	"gantry.deploy/moduleutil"
)

// Options are those of the k8s_cp module.
type Options struct {
	// The pod's namespace.
	Namespace string `option:"required"`
	// The pod's name.
	Pod string `option:"required"`
	// The container, which may be an init container that runs. It is needed if the pod has several.
	Container string
	// The file or folder in the container. If a copy's destination is a folder that exists, the copy goes into that.
	RemotePath string `option:"required"`
	// The file or folder on the task's host. A source that ends in a slash stands for the content of its folder.
	//
	// On a local connection, a source is also looked up in `files/`.
	LocalPath string `required_if:"state=from_pod" excludes:"content" option:"local"`
	// A text to write to `remote_path`, in place of `local_path`. A file that exists keeps its mode, and a new one gets 0600.
	Content *string
	// The direction of the copy.
	State string `default:"to_pod" choices:"to_pod,from_pod"`
	// Whether to leave the owners and modes of copied files to the container. It counts only for `local_path` with `to_pod`.
	NoPreserve bool `default:"false"`
	access.Connection
}

// Copied is the result of the k8s_cp module.
type Copied struct {
	// Says what was copied where.
	Result string `json:"result,omitempty"`
}

// Copy makes the destination's files the same as the source's. It removes none.
func Copy(ctx context.Context, task *moduleutil.Task, o Options) (Copied, error) {
	switch {
	case o.LocalPath == "" && o.Content == nil:
		return Copied{}, errors.New("one of local_path and content is needed")
	case o.RemotePath == "" || strings.ContainsAny(o.RemotePath, "\n\x00"):
		return Copied{}, errors.New("invalid option remote_path: it is empty or has several lines")
	}
	client, err := o.Connect(task)
	if err != nil {
		return Copied{}, err
	}
	o.LocalPath = moduleutil.ExpandPath(o.LocalPath)
	var said string
	switch {
	case o.State == "from_pod":
		said = fmt.Sprintf("%s successfully copied locally into %s", o.RemotePath, o.LocalPath)
		err = converge(ctx, client, download{copier{o, client}})
	case o.Content != nil:
		said = fmt.Sprintf("Content successfully copied into %s on remote Pod", o.RemotePath)
		err = converge(ctx, client, upload{copier{o, client}})
	default:
		o.LocalPath = task.FindFile(o.LocalPath)
		said = fmt.Sprintf("%s successfully copied into remote Pod into %s", o.LocalPath, o.RemotePath)
		err = converge(ctx, client, upload{copier{o, client}})
	}
	if err != nil {
		return Copied{}, err
	}
	return Copied{Result: said}, nil
}

// A view is what a copy in either direction has found of its pod.
type view struct {
	container container
	// isBlind tells that a check cannot see the files which the apply will find there.
	isBlind bool
	// obstacle says why the copy cannot be made. That is no failure if an earlier apply has finished it.
	obstacle error
}

func (v view) blocked() error { return v.obstacle }

func converge[S interface{ blocked() error }](ctx context.Context, client *kube.Client, resource moduleutil.Resource[S, struct{}]) error {
	outcome, err := moduleutil.Converge(ctx, client.Task(), client.Connection, resource)
	if outcome.Predicted {
		return cmp.Or(err, outcome.Found.blocked())
	}
	return err
}

// A copier holds what both directions share.
type copier struct {
	Options
	client *kube.Client
}

func (c copier) target() moduleutil.Target {
	kind := map[string]string{"to_pod": "copy to", "from_pod": "copy from"}[c.State]
	return moduleutil.Target{Kind: kind, Name: c.Pod + ":" + c.RemotePath, Namespace: c.Namespace}
}

// look finds the container, and has compare read its files. That returns the path on which its findings depend.
func (c copier) look(ctx context.Context, compare func(container) (path string, err error)) (view, error) {
	task := c.client.Task()
	pod, err := pods.Find(ctx, c.client, c.Namespace, c.Pod)
	if err != nil {
		return view{}, err
	}
	name := cmp.Or(c.Container, cmp.Or(pod.Containers()...))
	found := view{container: container{c.client.Connection, c.Namespace, c.Pod, name, pod.Live.UID()}}
	switch {
	case c.Container == "" && len(pod.Containers()) > 1:
		return found, errors.New("Pod contains more than 1 container, option 'container' should be set") //nolint:staticcheck // Playbooks compare it.
	case pod.MayChange || moduleutil.HasPlaceholder([]string{c.RemotePath, c.Container}):
		found.isBlind = true
		return found, nil
	}
	found.obstacle = pod.CheckRunning(name)
	if found.obstacle == nil {
		var path string
		path, found.obstacle = compare(found.container)
		found.isBlind, err = pods.MayBeWritten(ctx, c.client, c.Namespace, cmp.Or(path, c.RemotePath))
	}
	if task.CheckMode && apierrors.IsForbidden(found.obstacle) {
		task.Warnf("This login may not run commands in the pod %s, so the copy is planned as if every file differed.", c.Pod)
		found.isBlind = true
	}
	if found.isBlind {
		found.obstacle = nil
	}
	if !task.MayHaveEntry(c.target()) {
		return found, cmp.Or(err, found.obstacle)
	}
	return found, err
}

// planOf returns a plan with one change, or none if there are no fields and nothing stands in the way. A copy that cannot be
// made is proposed with no fields, so that the review can skip one that is finished.
func (c copier) planOf(found view, change moduleutil.Change, dangers ...moduleutil.Danger) moduleutil.Plan {
	plan := moduleutil.Plan{Target: c.target(), Assess: func(_ moduleutil.Target, report *moduleutil.Report) {
		for i := range report.Changes {
			report.Changes[i].Dangers = dangers
		}
	}}
	if len(change.Fields) > 0 || found.obstacle != nil {
		change.Action = moduleutil.Modify
		change.Fields = append([]moduleutil.Field{pods.ContainerField(c.Container, found.container.name)}, change.Fields...)
		plan.Changes = []moduleutil.Change{change}
	}
	return plan
}

// temporaryName matches the part of a name that Ansible's module tempfile draws anew in each run.
var temporaryName = regexp.MustCompile(`\bansible\.\w{8}`)

// portable spells a local path so that it is the same on the machine that plans and on the one that applies. Of a path that is
// known it returns what shorten leaves.
func portable(path string, shorten func(string) string) any {
	if moduleutil.HasPlaceholder(path) {
		return moduleutil.KnownAfterApply
	}
	path, _ = filepath.Abs(path)
	project, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	for _, base := range [][2]string{{project, "."}, {home, "~"}, {os.TempDir(), "$TMPDIR"}} {
		if rest, err := filepath.Rel(base[0], path); err == nil && filepath.IsLocal(rest) {
			path = filepath.Join(base[1], rest)
			break
		}
	}
	return shorten(temporaryName.ReplaceAllString(path, "ansible.XXXXXXXX"))
}
