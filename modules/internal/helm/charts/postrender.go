package charts

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

const postRenderTimeout = 5 * time.Minute

// PostRender pipes a manifest through a program. With no program, the manifest stays as it is.
func PostRender(ctx context.Context, program, manifest string) (string, error) {
	if program == "" {
		return manifest, nil
	}
	ctx, cancel := context.WithTimeout(ctx, postRenderTimeout)
	defer cancel()
	var stdout, stderr strings.Builder
	command := exec.CommandContext(ctx, program)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(manifest), &stdout, &stderr
	command.WaitDelay = time.Second
	if err := command.Run(); err != nil {
		return "", fmt.Errorf("the post-renderer %s failed: %w\n%s", program, err, strings.TrimSpace(stderr.String()))
	}
	// A script that lost an error on the way would otherwise have every object removed.
	if strings.TrimSpace(stdout.String()) == "" && strings.TrimSpace(manifest) != "" {
		return "", fmt.Errorf("the post-renderer %s printed no manifest\n%s", program, strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), nil
}
