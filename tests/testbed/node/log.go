package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// serveLog gives what the container's own command has printed. It heeds tailLines and limitBytes, and keeps no log of an
// earlier run.
func serveLog(w http.ResponseWriter, r *http.Request, c *container, _ status) {
	if r.FormValue("previous") == "true" {
		http.Error(w, fmt.Sprintf("previous terminated container %q in pod %q not found", c.Name, c.hostname), http.StatusBadRequest)
		return
	}
	c.started.Do(c.start)
	log, err := os.ReadFile(c.logFile())
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if most, err := strconv.Atoi(r.FormValue("tailLines")); err == nil {
		lines := slices.Collect(bytes.Lines(log))
		log = bytes.Join(lines[max(0, len(lines)-most):], nil)
	}
	if most, err := strconv.Atoi(r.FormValue("limitBytes")); err == nil {
		log = log[:min(most, len(log))]
	}
	_, _ = w.Write(log)
}

func (c *container) logFile() string { return filepath.Join(c.folder, "log") }

// start runs the container's own command, if it has one. It returns when that has ended, or has had time to print something.
func (c *container) start() {
	const patience = 2 * time.Second
	log, err := os.Create(c.logFile())
	if err != nil || len(c.Command) == 0 {
		log.Close()
		return
	}
	command := c.command(context.Background(), slices.Concat(c.Command, c.Args))
	command.Stdout, command.Stderr = log, log
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer log.Close()
		_ = command.Run() // The name of the image decides the pod's status.
	}()
	select {
	case <-ended:
	case <-time.After(patience):
	}
}
