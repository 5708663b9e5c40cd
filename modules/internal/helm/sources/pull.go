package sources

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/moduleutil"
)

const maxProvenanceBytes = 1 << 20

// A Pull saves a chart in a folder, as `helm pull` does.
type Pull struct {
	Finder
	Destination string
	// Untar has the chart's files saved, in a folder of its name, in place of its archive.
	Untar bool
	// Force has it downloaded even if that version is there, and lets it replace a folder.
	Force      bool
	Provenance bool
}

// Run returns the path of the chart's archive or folder.
func (p Pull) Run(ctx context.Context) (string, error) {
	MaskURLs(p.Task, p.ChartRef, p.ChartRepoURL)
	name := path.Base(strings.TrimSpace(p.ChartRef))
	plan := moduleutil.Plan{Target: moduleutil.Target{Kind: "download of chart", Name: strings.SplitN(name, "?", 2)[0]}}
	if saved := p.path(name, p.ChartVersion); !p.Force && !p.Provenance && isVersion(saved, p.ChartVersion) {
		_, err := p.Task.Apply(ctx, plan, nil)
		return saved, err
	}
	a, c, err := p.download(ctx)
	if err != nil {
		return "", err
	}
	saved := p.path(c.Name(), c.Version())
	wanted, err := p.files(ctx, a, c)
	if err != nil {
		return "", err
	}
	present, err := p.present(c, wanted)
	if err != nil {
		return "", err
	}
	plan.Changes, plan.Files = fileChanges(present, wanted), sha256.Sum256(a.content)
	_, err = p.Task.Apply(ctx, plan, func(context.Context) error { return p.write(plan.Changes, wanted) })
	return saved, err
}

func (p Pull) path(name, version string) string {
	if p.Untar {
		return filepath.Join(p.Destination, name)
	}
	return filepath.Join(p.Destination, name+"-"+version+".tgz")
}

func isVersion(saved, version string) bool {
	c, err := sdk.Load(saved)
	return err == nil && c.Version() == version
}

// files returns the content that is wanted, by path within the destination.
func (p Pull) files(ctx context.Context, a archive, c *sdk.Chart) (map[string][]byte, error) {
	files := map[string][]byte{c.Label() + ".tgz": a.content}
	if p.Untar {
		unpacked, err := sdk.Unpack(a.content)
		if err != nil {
			return nil, err
		}
		clear(files)
		for name, content := range unpacked {
			files[path.Join(c.Name(), name)] = content
		}
	}
	if p.Provenance {
		provenance, err := a.provenance(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot get the chart's provenance file: %w", err)
		}
		files[c.Label()+".tgz.prov"] = provenance
	}
	for name := range files {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("the chart's file %s would be written outside the destination", name)
		}
	}
	return files, nil
}

func (a archive) provenance(ctx context.Context) ([]byte, error) {
	address, err := url.Parse(a.address)
	if err != nil || a.address == "" {
		return nil, errors.New("that is not supported for an OCI registry")
	}
	address.Path, address.RawPath = address.Path+".prov", ""
	return a.remote.read(ctx, address.String(), maxProvenanceBytes)
}

// present returns what the destination has of the wanted files, and all else in the chart's folder.
// Without force, a folder of the same version counts as being as wanted, so that edits stay.
func (p Pull) present(c *sdk.Chart, wanted map[string][]byte) (map[string][]byte, error) {
	destination, present := os.DirFS(p.Destination), map[string][]byte{}
	names := slices.Collect(maps.Keys(wanted))
	if entries, _ := fs.ReadDir(destination, c.Name()); p.Untar && len(entries) > 0 {
		folder := p.path(c.Name(), "")
		switch _, err := fs.Stat(destination, path.Join(c.Name(), "Chart.yaml")); {
		case err != nil:
			return nil, fmt.Errorf("%s is there already and is no chart, so it is left alone: %w", folder, err)
		case !p.Force && !isVersion(folder, c.Version()):
			return nil, fmt.Errorf("%s holds another version of the chart: set force to replace it", folder)
		case !p.Force:
			present = maps.Clone(wanted)
			names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, c.Name()+"/") })
		default:
			if err := fs.WalkDir(destination, c.Name(), func(name string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					names = append(names, name)
				}
				return err
			}); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range names {
		var err error
		if present[name], err = fs.ReadFile(destination, name); errors.Is(err, fs.ErrNotExist) {
			delete(present, name)
		} else if err != nil {
			return nil, err
		}
	}
	return present, nil
}

func fileChanges(present, wanted map[string][]byte) (changes []moduleutil.Change) {
	for name, content := range wanted {
		if old, isThere := present[name]; !isThere {
			changes = append(changes, moduleutil.Change{Action: moduleutil.Add, Kind: "File", Name: name})
		} else if !bytes.Equal(old, content) {
			changes = append(changes, moduleutil.Change{Action: moduleutil.Modify, Kind: "File", Name: name})
		}
	}
	for name := range present {
		if _, isWanted := wanted[name]; !isWanted {
			changes = append(changes, moduleutil.Change{Action: moduleutil.Remove, Kind: "File", Name: name})
		}
	}
	slices.SortFunc(changes, func(a, b moduleutil.Change) int { return cmp.Compare(a.Name, b.Name) })
	return changes
}

func (p Pull) write(changes []moduleutil.Change, wanted map[string][]byte) (err error) {
	for _, change := range changes {
		if file := filepath.Join(p.Destination, change.Name); change.Action == moduleutil.Remove {
			err = os.Remove(file)
		} else {
			err = writeFile(file, 0o644, wanted[change.Name])
		}
		if err != nil {
			return err
		}
		p.Task.MarkChanged()
	}
	return nil
}
