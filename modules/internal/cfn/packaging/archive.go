package packaging

import (
	"archive/zip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// The limits of one artifact. The first is the most that S3 takes in one request.
const (
	maxBytes = 5 << 30
	maxFiles = 200_000
)

// A file is one local file within an artifact.
type file struct {
	// name is its place in an archive, and path where it is read from.
	name, path string
	executable bool
	hash       [sha256.Size]byte
}

// pack hashes a file or folder. Its archive is made only when it is opened.
func pack(from string, as form) (Artifact, error) {
	root, err := realPath(from)
	if err != nil {
		return Artifact{}, err
	}
	list := listing{root: root}
	if err := list.add(root, "", nil); err != nil {
		return Artifact{}, err
	}
	files := list.files
	isSingle := len(files) == 1 && files[0].name == ""
	switch {
	case len(files) == 0:
		return Artifact{}, fmt.Errorf("%s holds no file", from)
	case as == asSnippet && !isSingle:
		return Artifact{}, fmt.Errorf("%s is a folder, and AWS::Include takes a file", from)
	}
	for i := range files {
		files[i].hash, err = copyFile(io.Discard, files[i].path)
		if err != nil {
			return Artifact{}, err
		}
	}

	if isSingle && (as != asArchive || isZip(root)) {
		key := fmt.Sprintf("%s%x", Prefix, files[0].hash)
		return Artifact{Key: key, Open: spooled(files[0].copyTo), ForChangeSet: as == asSnippet}, nil
	}
	if isSingle {
		files[0].name = filepath.Base(from)
	}
	// The key is not made from the archive, whose bytes depend on the version of the compressor.
	hash := sha256.New()
	for _, member := range files {
		fmt.Fprintf(hash, "%s\x00%t\x00%x\n", member.name, member.executable, member.hash)
	}
	key := fmt.Sprintf("%s%x.zip", Prefix, hash.Sum(nil))
	return Artifact{Key: key, Open: spooled(func(to io.Writer) error { return writeZip(to, files) })}, nil
}

// A listing holds the files below root, in the order of their names.
type listing struct {
	root  string
	files []file
	bytes int64
}

// add takes a link for what it points to, if that is below the root. Parents are the folders that lead to at.
func (l *listing) add(at, name string, parents []string) error {
	info, err := os.Lstat(at)
	if err != nil {
		return err
	}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := filepath.EvalSymlinks(at)
		if err != nil {
			return fmt.Errorf("the link %s leads nowhere: %w", at, err)
		}
		if below, err := filepath.Rel(l.root, target); err != nil || !filepath.IsLocal(below) {
			return fmt.Errorf("the link %s leads out of %s, so it is not packaged: copy what it points to", at, l.root)
		}
		if slices.Contains(parents, target) {
			return fmt.Errorf("the link %s leads to a folder that holds it", at)
		}
		return l.add(target, name, parents)
	case info.IsDir():
		entries, err := os.ReadDir(at)
		for _, entry := range entries {
			if err := l.add(filepath.Join(at, entry.Name()), path.Join(name, entry.Name()), append(parents, at)); err != nil {
				return err
			}
		}
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is neither a file nor a folder", at)
	}
	l.files = append(l.files, file{name: name, path: at, executable: info.Mode()&0o100 != 0})
	l.bytes += info.Size()
	if l.bytes > maxBytes || len(l.files) > maxFiles {
		return fmt.Errorf("%s is larger than the limit of %d GiB and %d files", l.root, maxBytes>>30, maxFiles)
	}
	return nil
}

func isZip(path string) bool {
	archive, err := zip.OpenReader(path)
	return err == nil && archive.Close() == nil
}

func copyFile(to io.Writer, path string) (sum [sha256.Size]byte, err error) {
	from, err := os.Open(path)
	if err != nil {
		return sum, err
	}
	defer from.Close()
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(to, hash), from)
	return [sha256.Size]byte(hash.Sum(nil)), err
}

// copyTo fails if the file is no longer what was planned, since its key would then be the hash of other content.
func (f file) copyTo(to io.Writer) error {
	hash, err := copyFile(to, f.path)
	if err == nil && hash != f.hash {
		err = fmt.Errorf("%s changed while the task ran, so it was not uploaded; run the task again", f.path)
	}
	return err
}

// zipEpoch is the earliest time that the format can hold.
var zipEpoch = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

func writeZip(to io.Writer, files []file) error {
	archive := zip.NewWriter(to)
	for _, member := range files {
		header := &zip.FileHeader{Name: member.name, Method: zip.Deflate, Modified: zipEpoch}
		header.SetMode(0o644)
		if member.executable {
			header.SetMode(0o755)
		}
		entry, err := archive.CreateHeader(header)
		if err == nil {
			err = member.copyTo(entry)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// spooled returns a function that opens what write makes. That goes to a temporary file with no
// name, so a large folder takes no memory and a killed task leaves nothing.
func spooled(write func(io.Writer) error) func() (io.ReadSeekCloser, error) {
	return func() (io.ReadSeekCloser, error) {
		spool, err := os.CreateTemp("", "gantry-artifact-")
		if err != nil {
			return nil, err
		}
		if err := errors.Join(os.Remove(spool.Name()), write(spool)); err != nil {
			return nil, errors.Join(err, spool.Close())
		}
		return spool, nil
	}
}
