package podcopy

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// pack writes files as a tar archive, to be unpacked at the root.
func pack(into io.Writer, files []listed) error {
	archive := tar.NewWriter(into)
	for _, f := range files {
		header := tar.Header{Name: strings.TrimPrefix(f.path, "/"), Mode: f.mode, Uid: f.uid, Gid: f.gid, ModTime: time.Now()}
		switch {
		case f.link != "":
			header.Typeflag, header.Linkname = tar.TypeSymlink, f.link
		case f.kind == folder:
			header.Typeflag = tar.TypeDir
		default:
			header.Typeflag, header.Size = tar.TypeReg, f.size
		}
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		if err := f.copyTo(archive); err != nil {
			return err
		}
	}
	return archive.Close()
}

// copyTo writes the content that was reviewed, or fails.
func (f file) copyTo(into io.Writer) error {
	if f.content != nil {
		_, err := into.Write(f.content)
		return err
	}
	opened, err := os.Open(f.source)
	if err != nil {
		return err
	}
	defer opened.Close()
	hash := sha256.New()
	if _, err := io.Copy(into, io.TeeReader(io.LimitReader(opened, f.size), hash)); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != f.sum {
		return fmt.Errorf("%s has changed while it was being copied", f.source)
	}
	return nil
}
