package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/httpstream" //nolint:staticcheck // client-go's Upgrader still has its types.
	protocols "k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
)

// This file brings out the failures of an exec that client-go only logs, turns into text, or takes for success.

// A handshake watches the requests that upgrade a connection.
type handshake struct {
	timeout *time.Timer
	abort   context.CancelCauseFunc
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// around ends the exec at any answer but an upgrade, so that no redirect is followed. It passes the cause on by itself, since
// client-go would add the URL, in which the command's secrets are encoded.
func (h *handshake) around(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		switch {
		case err == nil && response.StatusCode == http.StatusSwitchingProtocols:
			h.timeout.Stop()
			return response, nil
		case err == nil:
			err = upgradeRefusal(response)
		case isWebSocketRefused(err):
			return nil, err
		}
		h.abort(err)
		return nil, err
	})
}

func upgradeRefusal(response *http.Response) error {
	const mostBytes = 64 << 10
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, mostBytes)) // The status code is enough.
	err := refusal(http.MethodPost, response, body)
	if response.StatusCode < http.StatusInternalServerError {
		return fmt.Errorf("%w: %w", ErrNotStarted, err)
	}
	return err
}

// streams returns the command's own, which abort the exec when they fail.
func (c Command) streams(abort context.CancelCauseFunc) remotecommand.StreamOptions {
	streams := remotecommand.StreamOptions{Stdout: abortingWriter{c.Stdout, abort}, Stderr: abortingWriter{c.Stderr, abort}}
	if c.Stdin != nil {
		streams.Stdin = abortingReader{c.Stdin, abort}
	}
	return streams
}

type abortingWriter struct {
	writer io.Writer
	abort  context.CancelCauseFunc
}

func (w abortingWriter) Write(data []byte) (int, error) {
	written, err := w.writer.Write(data)
	if err != nil {
		w.abort(err)
	}
	return written, err
}

type abortingReader struct {
	reader io.Reader
	abort  context.CancelCauseFunc
}

func (r abortingReader) Read(data []byte) (int, error) {
	read, err := r.reader.Read(data)
	if err != nil && err != io.EOF {
		r.abort(err)
	}
	return read, err
}

// newSPDYExecutor returns one that fails if the connection ends before the server has sent the command's status.
func newSPDYExecutor(config *rest.Config, address *url.URL) (remotecommand.Executor, error) {
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	// Earlier versions of the protocol send no status after a success.
	return remotecommand.NewSPDYExecutorForProtocols(transport, statusUpgrader{upgrader}, http.MethodPost, address, protocols.StreamProtocolV4Name)
}

type statusUpgrader struct{ spdy.Upgrader }

func (u statusUpgrader) NewConnection(response *http.Response) (httpstream.Connection, error) {
	connection, err := u.Upgrader.NewConnection(response)
	return statusConnection{connection}, err
}

type statusConnection struct{ httpstream.Connection }

func (c statusConnection) CreateStream(headers http.Header) (httpstream.Stream, error) {
	stream, err := c.Connection.CreateStream(headers)
	if err == nil && headers.Get(corev1.StreamType) == corev1.StreamTypeError {
		return &statusStream{Stream: stream}, nil
	}
	return stream, err
}

// A statusStream is the stream on which the server tells how the command has ended. It must not be empty.
type statusStream struct {
	httpstream.Stream
	hasStatus bool
}

func (s *statusStream) Read(data []byte) (int, error) {
	read, err := s.Stream.Read(data)
	s.hasStatus = s.hasStatus || read > 0
	if errors.Is(err, io.EOF) && !s.hasStatus {
		return 0, errors.New("the connection ended before the command did")
	}
	return read, err
}
