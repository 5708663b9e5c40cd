package run

import (
	"slices"
	"strings"

	"gantry.deploy/moduleutil/internal/judge"
	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/planfile"
)

// clusterReaders holds, by short name, the modules and the lookup of other collections that read a cluster, and the one
// of ours that replaces each.
var clusterReaders = map[string]string{
	"k8s": "k8s", "k8s_info": "k8s_info", "k8s_facts": "k8s_info", "k8s_cluster_info": "k8s_cluster_info", "helm_info": "helm_info",
}

// noteStaleRead has the plan say so if another collection's reader has seen a cluster without the changes that earlier tasks
// have planned. It reports whether that is the case. plugin is "module" or "lookup", and name is the plugin's full name.
func noteStaleRead(s *Session, plugin, name string) bool {
	const ours = "gantry.deploy."
	p, replacement := s.run.pass, clusterReaders[name[strings.LastIndex(name, ".")+1:]]
	if !s.run.isCheck() || replacement == "" || strings.HasPrefix(name, ours) || !p.changesCluster() {
		return false
	}
	p.warnf("The task %s reads a cluster with the %s %s after a planned change, and saw the old state. The apply may see another, and "+
		"be refused halfway. The %s %s sees what Gantry's tasks have planned.", plain.Quoted(s.task.Name), plugin, name, plugin, ours+replacement)
	return true
}

// changesCluster reports whether a task of the pass is expected to change any cluster.
func (p *pass) changesCluster() bool {
	for _, task := range p.others {
		if task.Status == planfile.Changes && !task.Aside && clusterLogin.serves(task.Module) {
			return true
		}
	}
	return slices.ContainsFunc(p.Records, func(r judge.Record) bool { return r.Used != 0 && r.Target.Cluster != "" })
}
