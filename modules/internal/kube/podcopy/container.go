package podcopy

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
	"gantry.deploy/modules/internal/kube/pods"
	"gantry.deploy/moduleutil"
)

// The names of the commands, for [moduleutil.CheckWrite]. The first two are fixed and only read, so they run in a check too.
const (
	listFiles  = "list files"
	readFile   = "read file"
	writeFiles = "write files"
)

// atOnce is how many files are read from a container at a time.
const atOnce = 8

//go:embed list.sh
var listScript string

// removeScript removes the files and empty folders that stand on the lines of its input.
const removeScript = `while IFS= read -r path; do if [ -d "$path" ] && [ ! -L "$path" ]; then rmdir "$path"; else rm -f "$path" || exit; fi; done; exit 0`

// A container runs the commands that read and write its files. A path reaches them as an argument or as input, and never as a
// part of a script.
type container struct {
	connection                *kube.Connection
	namespace, pod, name, uid string
}

func (c container) run(ctx context.Context, operation string, stdin io.Reader, stdout io.Writer, words ...string) error {
	var stderr pods.Output
	code, err := c.connection.Exec(ctx, kube.Command{
		Operation: operation, Namespace: c.namespace, Pod: c.pod, Container: c.name, Words: words, Stdin: stdin, Stdout: stdout, Stderr: &stderr,
	})
	if err == nil && code != 0 {
		err = fmt.Errorf("%s ended with exit code %d: %.1000s", words[0], code, strings.TrimSpace(stderr.String()))
	}
	if err != nil {
		return fmt.Errorf("cannot %s in the pod %s: %w", operation, c.pod, err)
	}
	return nil
}

func asLines(paths []string) io.Reader { return strings.NewReader(strings.Join(paths, "\n") + "\n") }

// A listed is a file of a container with its absolute path.
type listed struct {
	path string
	file
}

// list returns what is at each path, in their order.
func (c container) list(ctx context.Context, paths ...string) ([]listed, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	files, err := c.listTo(ctx, "flat", paths)
	if err == nil && len(files) != len(paths) {
		err = errListing
	}
	return files, err
}

// listDeep returns what is at a path, followed by all that is below it. It takes each link below it for a special file.
func (c container) listDeep(ctx context.Context, path string) ([]listed, error) {
	return c.listTo(ctx, "deep", []string{path})
}

func (c container) listTo(ctx context.Context, depth string, paths []string) ([]listed, error) {
	var stdout pods.Output
	if err := c.run(moduleutil.Scratch(ctx, listFiles), listFiles, asLines(paths), &stdout, "sh", "-c", listScript, "sh", depth); err != nil {
		return nil, err
	}
	return parseListing(stdout.String())
}

var errListing = errors.New("the pod's list of files is cut short or malformed")

func parseListing(text string) (files []listed, err error) {
	const fieldsOfEach = 4
	text, isEnded := strings.CutSuffix(text, "\x00")
	all := strings.Split(text, "\x00")
	if !isEnded || len(all)%fieldsOfEach != 0 {
		return nil, errListing
	}
	for fields := range slices.Chunk(all, fieldsOfEach) {
		f := file{kind: kind(fields[1]), isWritable: fields[2] == "writable", link: fields[3]}
		if f.kind == regular {
			const withoutSum = 4
			read, _ := fmt.Sscanf(fields[2], "%o %d %d %d %s", &f.mode, &f.size, &f.uid, &f.gid, &f.sum)
			if read < withoutSum {
				return nil, errListing
			}
		}
		files = append(files, listed{path.Clean(fields[0]), f})
	}
	return files, nil
}

// read streams the file at an absolute path.
func (c container) read(ctx context.Context, path string, into io.Writer) error {
	return c.run(moduleutil.Scratch(ctx, readFile), readFile, nil, into, "cat", path)
}

// write unpacks files in the container, and then sees that they are there. flags go to tar.
func (c container) write(ctx context.Context, files []listed, flags ...string) error {
	if len(files) == 0 {
		return nil
	}
	archive, packer := io.Pipe()
	defer archive.Close()
	go func() { packer.CloseWithError(pack(packer, files)) }()
	if err := c.run(ctx, writeFiles, archive, io.Discard, slices.Concat([]string{"tar", "-xmf", "-", "-C", "/"}, flags)...); err != nil {
		return err
	}
	now, err := c.list(ctx, pathsOf(files)...)
	if err != nil {
		return err
	}
	for i, written := range files {
		isUnreadable := now[i].kind == regular && now[i].sum == ""
		if !written.isMetBy(now[i].file) && !isUnreadable {
			return fmt.Errorf("%s in the pod %s is not as it was just written", written.path, c.pod)
		}
	}
	return nil
}

// remove takes files and folders away in their order. It leaves a folder that is not empty.
func (c container) remove(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	return c.run(ctx, writeFiles, asLines(paths), io.Discard, "sh", "-c", removeScript)
}

func pathsOf(files []listed) []string {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.path
	}
	return paths
}
