package sources

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/util/program"
)

// A plugin holds the downloaders that a Helm plugin, such as helm-s3, declares in its plugin.yaml.
type plugin struct {
	Name        string `json:"name"`
	Downloaders []struct {
		Command   string   `json:"command"`
		Protocols []string `json:"protocols"`
	} `json:"downloaders"`
}

// getByPlugin downloads with the installed Helm plugin for the URL's scheme.
func (r remote) getByPlugin(ctx context.Context, target *url.URL, consume func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	for _, root := range filepath.SplitList(cmp.Or(os.Getenv("HELM_PLUGINS"), sdk.DataPath("plugins"))) {
		folders, _ := os.ReadDir(root) // Most machines have none.
		for _, entry := range folders {
			folder := filepath.Join(root, entry.Name())
			var p plugin
			data, err := os.ReadFile(filepath.Join(folder, "plugin.yaml"))
			if err == nil {
				err = yaml.Unmarshal(data, &p)
			}
			if err != nil {
				continue
			}
			for _, downloader := range p.Downloaders {
				words := strings.Fields(downloader.Command)
				if len(words) == 0 || !slices.Contains(downloader.Protocols, target.Scheme) {
					continue
				}
				words = append(words, r.CertFile, r.KeyFile, r.CAFile, target.String())
				command := exec.CommandContext(ctx, filepath.Join(folder, words[0]), words[1:]...)
				command.Env = append(os.Environ(), "HELM_PLUGIN_NAME="+p.Name, "HELM_PLUGIN_DIR="+folder,
					"HELM_PLUGIN_USERNAME="+r.Username, "HELM_PLUGIN_PASSWORD="+r.Password,
					"HELM_REPOSITORY_CONFIG="+repositoriesPath(), "HELM_REPOSITORY_CACHE="+cacheFolder())
				content, _, err := program.Output(command, maxArchiveBytes)
				if err != nil {
					return fmt.Errorf("the plugin %s failed: %w", p.Name, err)
				}
				return consume(bytes.NewReader(content))
			}
		}
	}
	return fmt.Errorf("no Helm plugin is installed for the scheme %q", target.Scheme)
}
