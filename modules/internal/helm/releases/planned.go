package releases

import (
	"encoding/json"
	"fmt"
	"slices"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/helm/storage"
	"gantry.deploy/modules/internal/helm/values"
	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/apply"
	"gantry.deploy/moduleutil"
)

// remember has the later tasks of a check run find the release and its objects as the rollout would leave them.
func (ro *rollout) remember() {
	ro.prerequisites.remember(ro.client)
	ro.objects.Remember()
	var history storage.History
	for _, rev := range ro.history {
		switch {
		case rev.Status == storage.Deployed || rev.Status == storage.Uninstalled:
			rev.Status = storage.Superseded
		case isUnderway(rev.Status):
			rev.Status = storage.Failed
		}
		if _, isPruned := ro.excess().Find(rev.Number); !isPruned {
			history = append(history, rev)
		}
	}
	ro.store.Remember(append(history, storage.Revision{Number: ro.next.Version, Status: storage.Deployed}), ro.redactedRecord())
}

// redactedRecord returns the next record without its secrets and its chart's files.
func (ro *rollout) redactedRecord() *storage.Record {
	rec := &storage.Record{
		Name: ro.name, Namespace: ro.namespace, Version: ro.next.Version, ApplyMethod: ro.next.ApplyMethod,
		Info:     storage.Info{Status: storage.Deployed, Description: ro.description, LastDeployed: sdk.Now(), Notes: ro.next.Info.Notes},
		Manifest: redactedManifest(ro.objects.Transitions),
	}
	rec.Chart, _ = json.Marshal(map[string]any{"metadata": ro.next.Metadata()})
	rec.Config, _ = json.Marshal(values.Map(ro.next.Values(), func(key string, scalar any) any {
		if text := values.Text(scalar); text != "" && (kube.NamesPassword(key) || ro.StandIns.Restore(text) != text) {
			return moduleutil.Masked
		}
		return scalar
	}))
	for _, stored := range ro.next.Hooks {
		objects, _ := kube.Parse(stored.Manifest) // What does not parse cannot run later either.
		var transitions []*apply.Transition
		for _, o := range objects {
			transitions = append(transitions, &apply.Transition{Desired: o})
		}
		annotate(transitions, ro.shown, ro.secrets)
		redacted := *stored
		redacted.Manifest = redactedManifest(transitions)
		rec.Hooks = append(rec.Hooks, &redacted)
	}
	if mark := ro.next.Mark(); mark != nil {
		mark.Rendered = ""
		rec.SetMark(*mark)
	}
	return rec
}

func redactedManifest(transitions []*apply.Transition) string {
	var manifest []byte
	for _, t := range transitions {
		if t.Desired != nil {
			manifest = fmt.Appendf(manifest, "---\n%s\n", t.Redact(t.Desired).JSON())
		}
	}
	return string(manifest)
}

// remember has the later tasks of a check run find that the release and its objects are gone.
func (rm *removal) remember() {
	rm.objects.Remember()
	var history storage.History
	if rm.keepHistory {
		history = slices.Clone(rm.history)
		history[len(history)-1].Status = storage.Uninstalled
	}
	rm.store.Remember(history, nil)
}
