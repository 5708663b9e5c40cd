package main

import (
	"encoding/json"
	"fmt"
	"slices"
)

// launcherImport is an action plugin under a module's own name. Ansible loads such a one before it
// forks, while one that it is only routed to is compiled again for every task.
const launcherImport = "# " + generatedNotice + `
from .launcher import ActionModule

__all__ = ["ActionModule"]
`

// runtimeFile sends every module to the launcher, and lists the module_defaults groups.
func runtimeFile(modules []module) []byte {
	routes := map[string]any{}
	groups := map[string][]string{}
	for _, m := range modules {
		routes[m.Name] = map[string]string{"action_plugin": collection + ".launcher"}
		for _, alias := range m.Aliases {
			routes[alias] = map[string]string{"redirect": collection + "." + m.Name}
		}
		if m.Group != "" {
			groups[m.Group] = append(groups[m.Group], m.Name)
		}
	}
	return fmt.Appendf(nil, "---\n# %s\n%s", generatedNotice, toYAML(map[string]any{
		"requires_ansible": ">=2.16.0",
		"action_groups":    groups,
		"plugin_routing":   map[string]any{"modules": routes},
	}))
}

// catalogFile tells the launcher the little that it must know about each module.
func catalogFile(modules []module) []byte {
	type listing struct {
		Binary              string   `json:"binary"`
		ControllerFiles     []string `json:"controller_files"`
		ControllerTemplates []string `json:"controller_templates"`
		// Spellings maps each option's name and aliases to its name.
		Spellings map[string]string `json:"spellings"`
		// PeerDefaults maps each key of module_defaults that reaches the module's peer to the one that reaches the module.
		PeerDefaults map[string]string `json:"peer_defaults"`
	}
	catalog := map[string]listing{}
	for _, m := range modules {
		listed := listing{m.binary, []string{}, []string{}, map[string]string{}, peerDefaults(m)}
		for _, option := range m.Options {
			for _, spelling := range append([]string{option.Name}, option.Aliases...) {
				listed.Spellings[spelling] = option.Name
				if slices.Contains(option.Flags, "controller_file") {
					listed.ControllerFiles = append(listed.ControllerFiles, spelling)
				}
				if slices.Contains(option.Flags, "controller_template") {
					listed.ControllerTemplates = append(listed.ControllerTemplates, spelling)
				}
			}
		}
		catalog[m.Name] = listed
	}
	data, _ := json.MarshalIndent(catalog, "", " ")
	return append(data, '\n')
}

// peerGroups holds, for each of our groups, the collections that have one of the same name.
var peerGroups = map[string][]string{
	"aws":  {"ansible.builtin", "amazon.aws", "community.aws"},
	"helm": {"ansible.builtin", "kubernetes.core", "community.kubernetes"},
	"k8s":  {"ansible.builtin", "kubernetes.core", "community.kubernetes"},
}

func peerDefaults(m module) map[string]string {
	keys := map[string]string{}
	for _, collection := range peerGroups[m.Group] {
		keys["group/"+collection+"."+m.Group] = "group/gantry.deploy." + m.Group
	}
	for _, name := range append([]string{m.Name}, m.Aliases...) {
		for _, collection := range []string{"amazon.aws", "community.aws", "kubernetes.core"} {
			keys[collection+"."+name] = "gantry.deploy." + m.Name
		}
	}
	return keys
}
