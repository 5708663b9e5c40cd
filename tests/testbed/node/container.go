package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

//go:embed confine.sh
var confine string

// A container is a throwaway root with the machine's own /usr in it, read-only. Its image is never looked at.
type container struct {
	spec
	folder, hostname string
	// started starts the container's own command, when its log is first asked for.
	started sync.Once
}

func newContainer(folder, hostname string, s spec) (*container, error) {
	c := &container{spec: s, folder: folder, hostname: hostname}
	var errs []error
	for _, name := range []string{"dev", "etc", "proc", "root", "tmp", "usr", "var"} {
		errs = append(errs, os.MkdirAll(filepath.Join(c.root(), name), 0o755))
	}
	for _, name := range []string{"bin", "lib", "lib64", "sbin"} {
		errs = append(errs, os.Symlink("usr/"+name, filepath.Join(c.root(), name)))
	}
	for name, content := range map[string]string{"etc/resolv.conf": "nameserver 10.96.0.10\n", "etc/hostname": hostname + "\n"} {
		errs = append(errs, os.WriteFile(filepath.Join(c.root(), name), []byte(content), 0o644))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *container) root() string { return filepath.Join(c.folder, "root") }

// command returns one that sees only the container's files and its own processes, and has no network. It ends with the node.
func (c *container) command(ctx context.Context, words []string) *exec.Cmd {
	args := []string{
		"--map-root-user", "--mount", "--net", "--ipc", "--pid", "--fork", "--kill-child",
		"sh", "-c", confine, "confine", c.root(), fmt.Sprint(os.Getuid()), fmt.Sprint(os.Getgid()),
		"PATH=/usr/sbin:/usr/bin", "HOME=/root", "HOSTNAME=" + c.hostname,
	}
	for _, variable := range c.Env {
		args = append(args, variable.Name+"="+variable.Value)
	}
	// env would take a program with = in its name for a variable.
	args = append(args, "/bin/sh", "-c", `exec "$@"`, "exec")
	command := exec.CommandContext(ctx, "unshare", append(args, words...)...)
	command.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}
