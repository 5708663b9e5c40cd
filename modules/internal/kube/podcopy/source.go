package podcopy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gantry.deploy/moduleutil"
)

// A source holds the local files to copy, as the earlier tasks of a check would leave them.
type source struct {
	// files holds them by their paths below the source, which is itself ".".
	files map[string]file
	// hasUnknowns tells that only the apply can tell some of the files.
	hasUnknowns bool
}

// names returns the files' paths, each folder before what is in it.
func (s source) names() []string {
	return slices.SortedFunc(maps.Keys(s.files), func(a, b string) int { return strings.Compare(path.Join("/", a), path.Join("/", b)) })
}

func sourceOfText(task *moduleutil.Task, name, text string) source {
	f, _ := examine(task, name, strings.NewReader(text)) // A text can always be read.
	f.content = []byte(text)
	return source{files: map[string]file{".": f}}
}

// readSource follows a link only if that is the source itself.
func readSource(task *moduleutil.Task, root string) (source, error) {
	s := source{files: map[string]file{}}
	if err := s.walk(task, root); err != nil {
		return s, err
	}
	absolute, _ := filepath.Abs(root)
	for _, planned := range task.PlannedFiles(root) {
		s.lay(task, absolute, planned)
	}
	if len(s.files) == 0 && moduleutil.HasPlaceholder(root) {
		s.hasUnknowns = true
	}
	if len(s.files) == 0 && !s.hasUnknowns {
		return s, fmt.Errorf("%s does not exist in local filesystem", root)
	}
	return s, nil
}

func (s *source) walk(task *moduleutil.Task, root string) error {
	resolved, err := filepath.EvalSymlinks(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var kept int64
	return filepath.Walk(resolved, func(local string, info fs.FileInfo, err error) error {
		name, _ := filepath.Rel(resolved, local)
		switch {
		case err != nil:
			return err
		case len(s.files) > mostFiles:
			return fmt.Errorf("%s has more than the limit of %d files: copy an archive of them", root, mostFiles)
		case strings.Contains(name, "\n"):
			return fmt.Errorf("%q cannot be copied, since its name has several lines", local)
		}
		f, err := readLocal(task, local, info)
		kept += int64(len(f.content))
		if kept > mostKept {
			f.content = nil
		}
		s.files[name] = f
		return err
	})
}

func readLocal(task *moduleutil.Task, local string, info fs.FileInfo) (f file, err error) {
	switch {
	case info.IsDir():
		f.kind = folder
	case info.Mode()&fs.ModeSymlink != 0:
		f.link, err = os.Readlink(local)
	case info.Mode().IsRegular():
		opened, err := os.Open(local)
		if err != nil {
			return f, err
		}
		defer opened.Close()
		f, err = examine(task, local, opened)
		if err != nil {
			return f, err
		}
	default:
		return f, fmt.Errorf("%s cannot be copied, since it is no file, folder or link", local)
	}
	stat := info.Sys().(*syscall.Stat_t)
	f.source, f.mode, f.uid, f.gid = local, int64(stat.Mode&0o7777), int(stat.Uid), int(stat.Gid)
	return f, err
}

// lay puts what an earlier task would leave over the files that are there now.
func (s *source) lay(task *moduleutil.Task, root string, planned moduleutil.PlannedFile) {
	name, _ := filepath.Rel(root, planned.Path)
	if !filepath.IsLocal(name) { // It is a folder above the source.
		name = "."
	}
	maps.DeleteFunc(s.files, func(other string, _ file) bool {
		return name == "." || other == name || strings.HasPrefix(other, name+"/")
	})
	if name == "." {
		s.hasUnknowns = false
	}
	switch {
	case planned.IsRemoved:
		return
	case planned.Writer != "" || planned.IsTooLarge:
		s.hasUnknowns = true
	default:
		f, _ := examine(task, planned.Path, bytes.NewReader(planned.Content)) // Bytes can always be read.
		f.isPlanned = true
		s.files[name] = f
		// Its sum would be that of the placeholder.
		if !f.isText() && moduleutil.HasPlaceholder(string(planned.Content)) {
			delete(s.files, name)
			s.hasUnknowns = true
		}
	}
	for name != "." {
		name = path.Dir(name)
		if !s.files[name].exists() {
			s.files[name] = file{kind: folder}
		}
	}
}
