// Package kustomize builds a kustomization with kustomize's own library, from the files as earlier tasks would leave them.
package kustomize

import (
	"cmp"
	"fmt"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"gantry.deploy/moduleutil"
)

// Build returns what `kustomize build` prints for the folder or git URL.
//
// A placeholder in a planned file stays one in the output. If kustomize makes something else of it, such as the
// hash in a generated name, all of the task's result is unknown. A second build with other stand-ins shows that.
func Build(task *moduleutil.Task, dir string, enableHelm bool) (string, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // As the program has it.
	options.PluginConfig.HelmConfig = types.HelmConfig{Enabled: enableHelm, Command: "helm"}
	files := &plannedFiles{FileSystem: filesys.MakeFsOnDisk(), task: task, standIns: moduleutil.StandIns{}}
	built, err := build(options, files, dir)
	if err != nil || len(files.standIns) == 0 {
		return built, err
	}
	files.suffix = "b"
	probe, err := build(options, files, dir)
	if probe != built {
		task.MarkResultUnknown()
	}
	return built, err
}

func build(options *krusty.Options, files *plannedFiles, dir string) (_ string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("cannot build the kustomization in %s: kustomize has crashed on it, as it does on a name with a comma: %v", dir, cause)
		}
	}()
	objects, err := krusty.MakeKustomizer(options).Run(files, dir)
	// Kustomize takes a file that it cannot read for a missing one.
	if err := cmp.Or(files.failure, err); err != nil {
		return "", files.standIns.Explain(fmt.Errorf("cannot build the kustomization in %s: %w", dir, err))
	}
	text, err := objects.AsYaml()
	return files.restore(string(text)), err
}
