package manifests

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/access"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/modules/internal/kube/undo"
)

// trackingLabels are those by which a deployer may know its objects without any annotation.
var trackingLabels = []string{"app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "argocd.argoproj.io/instance"}

// whoElseApplied tells by managedFields if another has made the object anew, or has applied a
// definition of it since the manager last wrote. An edit, a patch or a controller's write does not count.
func whoElseApplied(live kube.Object, manager string) string {
	const notYet = "9999" // It sorts after any time.
	entries := apply.Entries(live)
	own := slices.DeleteFunc(slices.Clone(entries), func(entry kube.Object) bool {
		return entry.Text("manager") != manager && entry.Text("manager") != access.Manager
	})
	if len(own) == 0 {
		return manager + " has not written it"
	}
	var written string
	for _, entry := range own {
		written = max(written, entry.Text("time"))
		if live.IsPlanned() && entry.Text("time") == "" {
			written = notYet
		}
	}
	for _, entry := range entries {
		// A server-side apply that changes no value gets no time, so nothing shows that it came first.
		other, isLater := entry.Text("manager"), cmp.Or(entry.Text("time"), notYet) >= written
		if other != manager && other != access.Manager && isLater && isDeployers(entry, live) {
			return other + " has applied it"
		}
	}
	return ""
}

// isDeployers reports whether an entry of live's managedFields is that of an apply. The server records a client-side apply
// as a plain update, so that is known by the note which a deployer leaves in order to find its object again.
func isDeployers(entry, live kube.Object) bool {
	owns := func(section, key string) bool {
		return entry.At("fieldsV1", "f:metadata", "f:"+section, "f:"+key) != nil
	}
	for key, value := range live.Texts("metadata", "annotations") {
		if owns("annotations", key) && (kube.IsCopyAnnotation(key) || mentions(value, live)) {
			return true
		}
	}
	isByHand := strings.HasPrefix(entry.Text("manager"), "kubectl-")
	tracks := !isByHand && slices.ContainsFunc(trackingLabels, func(label string) bool { return owns("labels", label) })
	return (tracks || entry.Text("operation") == "Apply") && !undo.IsControllers(entry, live)
}

// mentions reports whether a text has o's kind and name in it, as a copy of o or a tracking ID does.
func mentions(text string, o kube.Object) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '.' })
	return slices.Contains(words, o.Kind()) && !slices.ContainsFunc(strings.Split(o.Name(), ":"), func(part string) bool { return !slices.Contains(words, part) })
}
