package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/moduleutil"
)

// LogOptions are the options of the k8s_log module.
type LogOptions struct {
	// The API version of the object.
	APIVersion string `name:"api_version" aliases:"api,version" default:"v1"`
	// Its kind: a Pod, or one that selects pods, such as a Deployment or a Job. Of several pods, the first by name is read
	// that is not being deleted.
	Kind string `default:"Pod"`
	// Its name.
	Name string
	// Its namespace.
	Namespace string
	// Selectors such as `app=web` that choose the pod, in place of a name.
	LabelSelectors []string
	// The container. It is needed if the pod has several.
	Container string
	// Whether to join the logs of all the pod's containers, without its init containers.
	AllContainers bool
	// Gives only the lines of the last so many seconds.
	SinceSeconds int `validate:"min=0"`
	// Gives only so many lines from the end of each log. 0 gives all.
	TailLines int `validate:"min=0"`
	// Whether to read the log of the container's run before its last restart.
	Previous bool
	access.Connection
}

// A Log is the result of the k8s_log module.
type Log struct {
	// The log's text.
	Log string `json:"log"`
	// The same, cut at each newline. The last item is empty if the text ends in one.
	LogLines []string `json:"log_lines"`
}

// ReadLog returns the log that the options select. In a check it is empty if earlier tasks may make or replace the pod.
func ReadLog(ctx context.Context, task *moduleutil.Task, o LogOptions) (Log, error) {
	text, err := o.read(ctx, task)
	return Log{Log: text, LogLines: strings.Split(text, "\n")}, err
}

func (o LogOptions) read(ctx context.Context, task *moduleutil.Task) (string, error) {
	if err := o.check(); err != nil {
		return "", err
	}
	client, err := o.Connect(task)
	if err != nil {
		return "", err
	}
	mayChange, err := mayChange(ctx, client, o.Namespace)
	if err != nil {
		return "", err
	}
	var pod kube.Object
	var text string
	if !moduleutil.HasPlaceholder([]any{o.Namespace, o.Name, o.LabelSelectors, o.Container}) {
		pod, err = o.findPod(ctx, client)
	}
	if pod != nil && !pod.IsPlanned() {
		text, err = o.logOf(ctx, client.Reader, pod)
	}
	isDenied := apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)
	if mayChange && !isDenied || pod.IsPlanned() || pod == nil && err == nil {
		task.MarkResultUnknown()
		return text, nil
	}
	// The log of a pod that runs will have grown by the apply.
	if phase := pod.Text("status", "phase"); err == nil && phase != "Succeeded" && phase != "Failed" {
		task.MarkResultUnknown()
	}
	return text, err
}

func (o LogOptions) check() error {
	switch {
	case o.Namespace == "":
		return errors.New("a log needs its pod's namespace")
	case o.Name == "" && strings.Join(o.LabelSelectors, "") == "":
		return errors.New("a log needs either name or label_selectors")
	case o.Name != "" && len(o.LabelSelectors) > 0:
		return errors.New("only one of name and label_selectors can be given")
	case o.Container != "" && o.AllContainers:
		return errors.New("only one of container and all_containers can be given")
	}
	return nil
}

func (o LogOptions) findPod(ctx context.Context, client *kube.Client) (kube.Object, error) {
	like := kube.New(o.APIVersion, o.Kind, o.Namespace, o.Name)
	unserved, err := client.Discovery.ScopeAsSpelled(ctx, like)
	isPod := like.GroupKind() == "Pod"
	switch {
	case err != nil:
		return nil, err
	case unserved != nil:
		return nil, kube.Unserved(like)
	case o.Name == "" && !isPod:
		return nil, fmt.Errorf("label_selectors chooses among pods, so the log of a %s needs its name", like.Kind())
	case o.Name == "":
		return o.firstPod(ctx, client.Reader, strings.Join(o.LabelSelectors, ","))
	}
	found, err := client.Reader.Get(ctx, like)
	switch {
	case err != nil, found != nil && isPod:
		return found, err
	case isPod:
		return nil, Pod{Namespace: o.Namespace, Name: o.Name}.Missing()
	case found == nil:
		return nil, fmt.Errorf("there is no %s in the namespace %s", like, o.Namespace)
	}
	selector, err := selectorOf(found)
	if err != nil {
		return nil, err
	}
	return o.firstPod(ctx, client.Reader, selector)
}

// selectorOf returns the one by which a workload or a Service chooses its pods.
func selectorOf(owner kube.Object) (string, error) {
	fields, _ := owner.At("spec", "selector").(map[string]any)
	if len(fields) == 0 {
		return "", fmt.Errorf("%s has no log, and selects no pods", owner)
	}
	if fields["matchLabels"] == nil && fields["matchExpressions"] == nil {
		return labels.Set(owner.Texts("spec", "selector")).String(), nil
	}
	selector, err := metav1.LabelSelectorAsSelector(kube.As[metav1.LabelSelector](fields))
	if err != nil {
		return "", fmt.Errorf("the selector of %s cannot be read: %w", owner, err)
	}
	return selector.String(), nil
}

// firstPod passes over a pod that is being deleted, as an old one still is right after a rollout.
func (o LogOptions) firstPod(ctx context.Context, reader *kube.Reader, selector string) (kube.Object, error) {
	pods, err := reader.List(ctx, kube.Query{Like: kube.New("v1", "Pod", o.Namespace, ""), Labels: selector})
	if len(pods) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("no pod in the namespace %s matches the selector %s", o.Namespace, selector))
	}
	return pods[max(0, slices.IndexFunc(pods, func(pod kube.Object) bool { return !pod.IsTerminating() }))], nil
}

func (o LogOptions) logOf(ctx context.Context, reader *kube.Reader, pod kube.Object) (string, error) {
	containers := []string{o.Container}
	if o.AllContainers { // A kubelet lists their statuses in this order, which kubernetes.core follows.
		containers = slices.Sorted(slices.Values(Pod{Live: pod}.Containers()))
	}
	var text Output
	for _, container := range containers {
		parameters := url.Values{"container": {container}, "previous": {strconv.FormatBool(o.Previous)}}
		for name, value := range map[string]int{"sinceSeconds": o.SinceSeconds, "tailLines": o.TailLines, "limitBytes": mostBytes + 1} {
			if value > 0 {
				parameters.Set(name, strconv.Itoa(value))
			}
		}
		part, err := reader.WholeLog(ctx, pod, parameters)
		if err != nil {
			return "", fmt.Errorf("cannot read the log of %s: %w", pod, err)
		}
		if _, err := text.Write(part); err != nil {
			return "", fmt.Errorf("cannot read the log of %s: %w. Ask for less with tail_lines or since_seconds", pod, err)
		}
	}
	return text.String(), nil
}
