package sources

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"gantry.deploy/moduleutil"
)

const lockTimeout = 5 * time.Minute

// The operations that write files, by the names that the write guard knows.
const (
	writeChart        = "WriteChart"
	writeLogin        = "WriteLogin"
	writeRepositories = "WriteRepositories"
	// These two only fill a cache, and may do so while observing.
	cacheIndex        = "CacheIndex"
	cacheDependencies = "CacheDependencies"
)

// replaceFile puts a whole new file in place, so that parallel tasks never read half of one. The umask
// applies to mode.
func replaceFile(ctx context.Context, operation, path string, mode fs.FileMode, write func(*os.File) error) error {
	if err := moduleutil.CheckWrite(ctx, operation); err != nil {
		return err
	}
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), "."+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func writeFile(ctx context.Context, operation, path string, mode fs.FileMode, data []byte) error {
	return replaceFile(ctx, operation, path, mode, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

func removeFile(ctx context.Context, operation, path string) error {
	if err := moduleutil.CheckWrite(ctx, operation); err != nil {
		return err
	}
	return os.Remove(path)
}

func lock(ctx context.Context, path string, options ...flock.Option) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	file := flock.New(path, options...)
	if _, err := file.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return func() { _ = file.Unlock() }, nil
}

// lockFolder is for a chart's folder, which tasks for several hosts may update at once. Where it cannot
// be locked, they go on without.
func lockFolder(ctx context.Context, folder string) (unlock func()) {
	unlock, err := lock(ctx, folder, flock.SetFlag(os.O_RDONLY))
	if err != nil {
		return func() {}
	}
	return unlock
}
