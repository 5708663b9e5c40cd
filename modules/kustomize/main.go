// Command kustomize is the binary of the lookup kustomize. It stands alone so that no task pays for its library.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"k8s.io/utils/ptr"

	"gantry.deploy/modules/internal/kustomize"
	_ "gantry.deploy/modules/internal/util/headroom"
	"gantry.deploy/moduleutil"
)

// options holds the lookup's keywords, which plugins/lookup/kustomize.yml describes.
type options struct {
	Dir         string `default:"."`
	EnableHelm  bool
	Environment moduleutil.TextOr[map[string]string]
	BinaryPath  string
	OptDirs     []string
}

func run(_ context.Context, task *moduleutil.Task, o options) (map[string][]string, error) {
	task.RetireProcess() // Kustomize would keep this kustomization's OpenAPI schema for the next.
	if err := o.setEnvironment(); err != nil {
		return nil, err
	}
	built, err := kustomize.Build(task, moduleutil.ExpandPath(o.Dir), o.EnableHelm)
	return map[string][]string{"values": {built}}, err
}

func (o options) setEnvironment() (err error) {
	for name, value := range ptr.Deref(o.Environment.Value, nil) {
		err = errors.Join(err, os.Setenv(name, value))
	}
	for position, pair := range strings.Fields(o.Environment.Text) {
		name, value, isPair := strings.Cut(pair, "=")
		if !isPair { // The word may be a part of a password.
			return fmt.Errorf("word %d of environment is not NAME=value; give a mapping if a value has a space", position+1)
		}
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

func main() {
	moduleutil.Main(moduleutil.Define(moduleutil.Info{Name: "kustomize_lookup", ReadOnly: true, Internal: true}, run))
}
