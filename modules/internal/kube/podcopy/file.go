package podcopy

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"unicode/utf8"

	"gantry.deploy/moduleutil"
)

const (
	mostFiles = 10_000
	// largestKept is the size up to which a plan shows a file's text and an undo can restore a file. mostKept limits their sum.
	largestKept = 256 << 10
	mostKept    = 4 << 20
)

// A kind is the type of a file. That of a symbolic link in a container is the kind of what it leads to.
type kind string

const (
	absent  kind = ""
	regular kind = "file"
	folder  kind = "folder"
	special kind = "special"
)

// A file describes what is at one path, on either side.
type file struct {
	kind kind
	// link is the target, if the path is a symbolic link.
	link       string
	mode, size int64
	uid, gid   int
	// sum is the SHA-256 of a regular file. It is empty if that cannot be read.
	sum string
	// isWritable is set for a folder in a container, if the container's user may add files to it.
	isWritable bool

	// content is nil unless the file is small enough to keep. A local file that is not kept is read from source again.
	content []byte
	source  string
	// isGuessable tells that the file may hold a weak password, which its sum would give away.
	isGuessable bool
	// isPlanned tells that an earlier task would write the file, with a mode that a check cannot tell.
	isPlanned bool
}

func (f file) exists() bool { return f.kind != absent || f.link != "" }

// isMetBy reports whether another file has f's content, or is the same link, or is a folder like f.
func (f file) isMetBy(other file) bool {
	if f.link != "" {
		return f.link == other.link
	}
	return f.kind == other.kind && f.sum == other.sum
}

// examine reads a regular file, of which it keeps no more than [largestKept] bytes in memory.
func examine(task *moduleutil.Task, name string, content io.Reader) (file, error) {
	hash := sha256.New()
	start, err := io.ReadAll(io.TeeReader(io.LimitReader(content, largestKept), hash))
	if err != nil {
		return file{}, err
	}
	rest, err := io.Copy(hash, content)
	f := file{kind: regular, size: int64(len(start)) + rest, sum: hex.EncodeToString(hash.Sum(nil))}
	if rest == 0 {
		f.content = start
	}
	mayBeText := !bytes.Contains(start, []byte{0})
	f.isGuessable = task.NoLog || namesCredential(name) || mayBeText && (rest > 0 || len(task.SecretsIn("content", string(start))) > 0)
	return f, err
}

func namesCredential(name string) bool { return moduleutil.MayNameCredential(path.Base(name)) }

func (f file) isText() bool {
	return f.content != nil && utf8.Valid(f.content) && !bytes.Contains(f.content, []byte{0})
}

// shown returns a file as a plan's field has it: its text, or else its size and sum. The plan masks the secrets within a text.
func (f file) shown() any {
	switch {
	case f.link != "":
		return "(a link to " + f.link + ")"
	case f.kind == absent:
		return nil
	case f.kind != regular:
		return "(a " + string(f.kind) + ")"
	case f.isText():
		return string(f.content)
	}
	summary := fmt.Sprintf("(%d bytes, sha256 %s)", f.size, f.sum)
	if f.isGuessable {
		return moduleutil.Sensitive{Value: summary}
	}
	return summary
}

// fingerprint returns a text by which a receipt recognises the file. With isSlow it is safe to publish for a weak password.
func (f file) fingerprint(name string, isSlow bool) string {
	switch {
	case f.link != "":
		return "link " + f.link
	case f.kind == regular && isSlow:
		return "file " + moduleutil.SlowHash([]byte(f.sum), []byte("gantry.deploy file "+name))
	case f.kind == regular:
		return "file " + f.sum
	}
	return string(f.kind)
}
