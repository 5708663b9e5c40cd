package planfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A draft is the new content of a file, which takes the file's place in one step. An error in writing it shows when it is
// committed. Errors give only the cause, without the path.
type draft struct {
	*bufio.Writer
	file *os.File
	path string
}

func newDraft(path string) (*draft, error) {
	const bufferBytes = 64 << 10
	folder, name := filepath.Dir(path), filepath.Base(path)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, errors.Unwrap(err)
	}
	file, err := os.Create(filepath.Join(folder, fmt.Sprintf(".%s.%d", name, os.Getpid())))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	return &draft{bufio.NewWriterSize(file, bufferBytes), file, path}, nil
}

func (d *draft) commit() error {
	err := cmp.Or(d.Flush(), d.file.Close())
	if err == nil {
		err = os.Rename(d.file.Name(), d.path)
	}
	return cmp.Or(errors.Unwrap(err), err)
}

// discard removes a draft that has not been committed.
func (d *draft) discard() {
	_ = d.file.Close()
	_ = os.Remove(d.file.Name())
}

// Replace writes a file in one step. Its error gives only the cause, without the path.
func Replace(path string, content []byte) error {
	d, err := newDraft(path)
	if err != nil {
		return err
	}
	defer d.discard()
	_, _ = d.Write(content)
	return d.commit()
}
