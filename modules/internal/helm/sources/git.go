package sources

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"gantry.deploy/modules/internal/helm/sdk"
	"gantry.deploy/modules/internal/util/program"
)

const gitTimeout = 5 * time.Minute

// Git names a git repository and a revision in it.
type Git struct {
	URL string
	// Reference is a branch, tag or commit; the default branch if empty.
	Reference string
}

func (f Finder) fromGit(ctx context.Context) (*sdk.Chart, error) {
	MaskURLs(f.Task, f.Git.URL)
	path := cmp.Or(strings.Trim(f.ChartRef, "/"), ".")
	if !filepath.IsLocal(path) {
		return nil, fmt.Errorf("the chart's path %s leads out of the git repository", f.ChartRef)
	}
	clone, err := os.MkdirTemp("", "chart")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(clone)
	tree := filepath.Join(clone, "tree")
	if err := f.Git.checkOut(ctx, filepath.Join(clone, "git"), tree); err != nil {
		return nil, fmt.Errorf("cannot get the chart from %s: %w", f.Git.URL, err)
	}
	if err := f.removeEscapingLinks(tree); err != nil {
		return nil, err
	}
	f.confinedTo = tree
	c, _, err := f.fromPath(ctx, filepath.Join(tree, path)) // The clone is not kept, so it needs no update.
	return c, err
}

func (g Git) checkOut(ctx context.Context, gitDir, tree string) error {
	reference := cmp.Or(g.Reference, "HEAD")
	if strings.HasPrefix(reference, "-") || strings.ContainsAny(reference, ": ") {
		return fmt.Errorf("%q is not a branch, tag or commit", reference)
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	address, login := g.credentials()
	git := func(args ...string) error {
		command := exec.CommandContext(ctx, "git", args...)
		command.Env = append(append(os.Environ(), login...), "GIT_DIR="+gitDir, "GIT_WORK_TREE="+tree,
			"GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=file:git:http:https:ssh")
		_, _, err := program.Output(command, maxArchiveBytes)
		return err
	}
	if err := os.Mkdir(tree, 0o700); err != nil {
		return err
	}
	if err := git("init", "--quiet"); err != nil {
		return err
	}
	err := git("fetch", "--quiet", "--depth=1", "--", address, reference)
	if err == nil {
		return git("checkout", "--quiet", "FETCH_HEAD", "--")
	}
	// A short hash, or a server that cannot cut history, takes all of it.
	if err := git("fetch", "--quiet", "--tags", "--update-head-ok", "--", address, "+refs/heads/*:refs/heads/*"); err != nil {
		return err
	}
	return git("checkout", "--quiet", "--force", "--detach", reference, "--")
}

// credentials moves a login from the URL to the environment, out of sight of other users.
func (g Git) credentials() (address string, environment []string) {
	parsed, err := url.Parse(g.URL)
	if err != nil || parsed.User == nil || !strings.HasPrefix(parsed.Scheme, "http") {
		return g.URL, nil
	}
	password, _ := parsed.User.Password()
	login := base64.StdEncoding.EncodeToString([]byte(parsed.User.Username() + ":" + password))
	parsed.User = nil
	return parsed.String(), []string{
		"GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Basic " + login,
		"GIT_CONFIG_KEY_1=http.followRedirects", "GIT_CONFIG_VALUE_1=false",
	}
}

// removeEscapingLinks keeps a repository from reading the machine's files into a release.
func (f Finder) removeEscapingLinks(tree string) error {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		if _, escapes := root.Stat(path); escapes != nil {
			f.Task.Warnf("The link %s was left out, since it leads to nothing in the git repository.", path)
			return root.Remove(path)
		}
		return nil
	})
}
