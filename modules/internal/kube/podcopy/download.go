package podcopy

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/danger"
	"gantry.deploy/modules/internal/util/parallel"
	"gantry.deploy/moduleutil"
)

// A download is the [moduleutil.Resource] of a copy from a pod. It makes only regular files and folders, and only through an
// [os.Root], so no name that the pod gives and no link in the destination leads outside of that.
type download struct{ copier }

// A delivery is the state of a download.
type delivery struct {
	view
	to destination
	// missing holds the pod's files that the destination does not have as they are, by their names in that.
	missing map[string]listed
}

// A destination is the local folder that a download may write in: the one named inner, in the one at the path outer. The user has
// named the outer one, so a link on the way to that is followed.
type destination struct{ outer, inner string }

func (d destination) open() (*os.Root, error) {
	outer, err := os.OpenRoot(d.outer)
	if err != nil {
		return nil, err
	}
	defer outer.Close()
	return outer.OpenRoot(d.inner)
}

func (d destination) make() (*os.Root, error) {
	if err := os.MkdirAll(d.outer, 0o777); err != nil {
		return nil, err
	}
	if err := os.Mkdir(filepath.Join(d.outer, d.inner), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return d.open()
}

// lacking returns those of the files that the destination does not have as they are.
func (d destination) lacking(files map[string]listed) (map[string]listed, error) {
	root, err := d.open()
	if errors.Is(err, fs.ErrNotExist) {
		return files, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	lacking := map[string]listed{}
	for name, wanted := range files {
		sum, err := sumIn(root, name)
		if err != nil {
			return nil, fmt.Errorf("cannot write %s in %s: %w", name, root.Name(), err)
		}
		if sum != wanted.sum {
			lacking[name] = wanted
		}
	}
	return lacking, nil
}

// sumIn returns "" unless there is a regular file.
func sumIn(root *os.Root, name string) (string, error) {
	info, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err == nil && info.IsDir():
		return "", errors.New("it is a folder, and a copy removes nothing")
	case err != nil || !info.Mode().IsRegular():
		return "", err
	}
	opened, err := root.Open(name)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, opened)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func (d download) Read(ctx context.Context) (found delivery, err error) {
	found.view, err = d.look(ctx, func(c container) (string, error) { return d.RemotePath, d.compare(ctx, c, &found) })
	// What earlier tasks would leave at the destination is not there to compare with.
	if found.obstacle == nil && (moduleutil.HasPlaceholder(d.LocalPath) || len(d.client.Task().PlannedFiles(d.written())) > 0) {
		found.isBlind = true
	}
	return found, err
}

// written returns the local path of the copy itself.
func (d download) written() string {
	if info, err := os.Stat(d.LocalPath); err == nil && info.IsDir() && !standsForContent(d.RemotePath) && !moduleutil.HasPlaceholder(d.RemotePath) {
		return filepath.Join(d.LocalPath, path.Base(d.RemotePath))
	}
	return d.LocalPath
}

func (d download) compare(ctx context.Context, c container, found *delivery) error {
	all, err := c.listDeep(ctx, d.RemotePath)
	if err != nil {
		return err
	}
	switch top := all[0]; {
	case top.kind == absent:
		return fmt.Errorf("%s does not exist in remote pod filesystem", d.RemotePath)
	case top.kind != folder && top.sum == "":
		return fmt.Errorf("%s in the pod is no regular file that the container's user may read", d.RemotePath)
	case top.kind != folder:
		into := d.written()
		if strings.HasSuffix(into, "/") {
			into = filepath.Join(into, path.Base(d.RemotePath))
		}
		found.to = destination{filepath.Dir(into), "."}
		found.missing, err = found.to.lacking(map[string]listed{filepath.Base(into): top})
		return err
	}
	files, skipped, err := filesBelow(all[0].path, all[1:])
	if err != nil {
		return err
	}
	if skipped != nil {
		d.client.Task().Warnf("Links and special files are not copied from a pod, such as %s.", skipped[0])
	}
	found.to = destination{d.LocalPath, "."}
	found.missing, err = found.to.lacking(files)
	// An earlier run may have made the folder as its copy, and a second one inside that is never meant.
	if d.written() != d.LocalPath && (err != nil || len(found.missing) > 0) {
		found.to.inner = path.Base(d.RemotePath)
		found.missing, err = found.to.lacking(files)
	}
	return err
}

// filesBelow returns the regular files of a listing by their names in the folder top, and the paths of the special ones.
func filesBelow(top string, all []listed) (files map[string]listed, skipped []string, err error) {
	if len(all) > mostFiles {
		return nil, nil, fmt.Errorf("%s has more than the limit of %d files: copy an archive of them", top, mostFiles)
	}
	files = map[string]listed{}
	for _, f := range all {
		name, isBelow := strings.CutPrefix(f.path, strings.TrimSuffix(top, "/")+"/")
		switch {
		case !isBelow || !filepath.IsLocal(name):
			return nil, nil, fmt.Errorf("the pod has listed %s, which is not in %s", f.path, top)
		case f.kind == regular && f.sum == "":
			return nil, nil, fmt.Errorf("the container's user may not read %s", f.path)
		case f.kind == regular:
			files[name] = f
		case f.kind != folder:
			skipped = append(skipped, f.path)
		}
	}
	return files, skipped, nil
}

// Plan approves whatever the pod then has at the path, since a file such as a log changes all the time.
func (d download) Plan(found delivery) (moduleutil.Plan, struct{}, error) {
	change := moduleutil.Change{Kind: "Local copy", Name: d.RemotePath, Stays: "the files may hold data, so they stay"}
	if found.isBlind || found.obstacle == nil && len(found.missing) > 0 {
		change.Fields = []moduleutil.Field{
			{Path: "local_path", After: portable(d.LocalPath, filepath.Clean)}, {Path: "copy", After: moduleutil.KnownAfterApply},
		}
	}
	if !found.isBlind && len(change.Fields) > 0 {
		change.Fields = append(change.Fields, moduleutil.Field{Path: "files", After: moduleutil.Bookkeeping{Value: slices.Sorted(maps.Keys(found.missing))}})
	}
	leaves := moduleutil.Danger{Risk: moduleutil.Access, Rank: danger.RankOrdinaryRights, Reason: "files leave the pod, and replace local files of the same names"}
	return d.planOf(found.view, change, leaves), struct{}{}, nil
}

func (d download) Write(ctx context.Context, found delivery, _ struct{}) (delivery, error) {
	if err := cmp.Or(found.obstacle, moduleutil.CheckWrite(ctx, writeFiles)); err != nil {
		return found, err
	}
	d.client.Task().MarkChanged()
	root, err := found.to.make()
	if err != nil {
		return found, err
	}
	defer root.Close()
	return found, parallel.Each(ctx, atOnce, slices.Sorted(maps.Keys(found.missing)), func(ctx context.Context, name string) error {
		remote := found.missing[name]
		return replace(root, name, remote.file, func(into io.Writer) error { return found.container.read(ctx, remote.path, into) })
	})
}

// replace puts a file in place only once it is whole. One that exists keeps its mode, and a new one gets that of the pod's.
func replace(root *os.Root, name string, remote file, fill func(io.Writer) error) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(name), ".gantry-"+rand.Text())
	opened, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(remote.mode).Perm()|0o600)
	if err != nil {
		return err
	}
	defer root.Remove(temporary) //nolint:errcheck // It is gone once it has been renamed.
	defer opened.Close()
	if earlier, err := root.Lstat(name); err == nil && earlier.Mode().IsRegular() {
		if err := opened.Chmod(earlier.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := fill(opened); err != nil {
		return err
	}
	// An API server reports success if the node's connection breaks. A file that has only grown, as a log does, is whole.
	if size, _ := opened.Seek(0, io.SeekCurrent); size < remote.size {
		return fmt.Errorf("only %d of the %d bytes of %s have come, so it was not written", size, remote.size, name)
	}
	if err := opened.Close(); err != nil {
		return err
	}
	return root.Rename(temporary, name)
}

func (d download) Predict(forecast *moduleutil.Forecast, found delivery, _ struct{}) delivery {
	forecast.UnknownFile(d.written())
	return found
}

func (download) Outputs(delivery) map[string]string { return nil }
