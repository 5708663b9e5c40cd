package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	utilexec "k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"gantry.deploy/moduleutil"
)

// ErrNotStarted is wrapped in the error of a command that is sure not to have run.
var ErrNotStarted = errors.New("the command was not started")

// clientError matches the text in which client-go reports a WebSocket handshake that was refused or redirected.
var clientError = regexp.MustCompile(`^unable to upgrade streaming request: websocket: bad handshake \([34]\d\d`)

// A Command is a program to run in a container.
type Command struct {
	// Operation names the command for [moduleutil.CheckWrite].
	Operation string
	// Container may be empty if the pod has only one.
	Namespace, Pod, Container string
	Words                     []string
	// Stdin may be nil. An error of any of the three ends the connection, and is returned.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Exec runs a command once, and returns its exit code. Any command may change something, so it counts as a write whatever
// its HTTP method. The request timeout holds until the command has started.
func (c *Connection) Exec(ctx context.Context, command Command) (code int, err error) {
	if err := moduleutil.CheckWrite(ctx, command.Operation); err != nil {
		return 0, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	timeout := c.options.RequestTimeout
	watch := &handshake{abort: abort, timeout: time.AfterFunc(timeout, func() { abort(fmt.Errorf("%w %s within %s", errNoAnswer, c.address, timeout)) })}
	defer watch.timeout.Stop()

	// Neither a login program nor a handshake heeds the context, so they must be left behind.
	done := make(chan error, 1)
	go func() {
		executor, err := c.executorFor(command, watch)
		if err != nil {
			done <- fmt.Errorf("%w: %w", ErrNotStarted, err)
			return
		}
		done <- executor.StreamWithContext(ctx, command.streams(abort))
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
	}
	if exit, hasExited := errors.AsType[utilexec.CodeExitError](err); hasExited && ctx.Err() == nil {
		return exit.Code, nil
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return 0, err
}

// executorFor returns one that speaks WebSocket, as kubectl does, and SPDY to a server that refuses that.
func (c *Connection) executorFor(command Command, watch *handshake) (remotecommand.Executor, error) {
	path, err := podPath(command.Namespace, command.Pod)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(c.address + path + "/exec")
	if err != nil {
		return nil, err
	}
	address.RawQuery = url.Values{
		"container": {command.Container}, "command": command.Words,
		"stdin": {strconv.FormatBool(command.Stdin != nil)}, "stdout": {"true"}, "stderr": {"true"},
	}.Encode()
	config, err := c.streamConfig()
	if err != nil {
		return nil, err
	}
	config.Wrap(watch.around)
	first, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, address.String())
	if err != nil {
		return nil, err
	}
	second, err := newSPDYExecutor(config, address)
	if err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(first, second, isWebSocketRefused)
}

func podPath(namespace, name string) (string, error) {
	path, err := appendSegment("/api/v1/namespaces", namespace)
	if err != nil {
		return "", err
	}
	return appendSegment(path+"/pods", name)
}

// streamConfig returns the configuration for a transport that client-go makes itself. It holds the answer of the login program,
// which client-go would run again.
func (c *Connection) streamConfig() (*rest.Config, error) {
	config, _, err := c.options.restConfig(c.task)
	if err != nil {
		return nil, err
	}
	config.UserAgent = "gantry.deploy"
	plain := rest.CopyConfig(config)
	plain.ExecProvider = nil
	settings, err := plain.TransportConfig()
	if err != nil || settings.HasTokenAuth() || settings.HasBasicAuth() {
		return plain, err
	}
	if server, _ := url.Parse(c.server); server.User != nil { // It has been parsed before.
		plain.Username = server.User.Username()
		plain.Password, _ = server.User.Password()
	}
	if config.ExecProvider == nil || settings.HasCertAuth() {
		return plain, nil
	}
	program, err := newLogin(c.task, config)
	if err != nil {
		return nil, err
	}
	given, err := program.credentials()
	if err != nil {
		return nil, err
	}
	plain.BearerToken, plain.CertData, plain.KeyData = given.Token, []byte(given.ClientCertificateData), []byte(given.ClientKeyData)
	return plain, nil
}

// isWebSocketRefused reports whether a command is sure not to have started over WebSocket. A gateway may answer with a server's
// error after it has passed the request on, so kubectl's rule would run some commands twice. An answer that is not recognised
// counts as such an error.
func isWebSocketRefused(err error) bool {
	failure, hasFailed := errors.AsType[*httpstream.UpgradeFailureError](err)
	if !hasFailed {
		return httpstream.IsHTTPSProxyError(err)
	}
	code := statusCode(failure.Cause)
	return code != 0 && code < http.StatusInternalServerError || clientError.MatchString(failure.Error())
}
