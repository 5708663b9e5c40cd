package link

import (
	"context"
	"encoding/json"
	"errors"
	"net"
)

// Socket returns the channel of a module that runs on the controller, as the run's own user.
func Socket(address string) Channel {
	return func(question string) (string, error) {
		connection, err := net.Dial("unix", address)
		if err != nil {
			return "", err
		}
		defer connection.Close()
		event := map[string]any{"event": "question", "with": map[string]string{"sealed": question}}
		if err := json.NewEncoder(connection).Encode(event); err != nil {
			return "", err
		}
		var reply struct{ Value, Error string }
		if err := json.NewDecoder(connection).Decode(&reply); err != nil {
			return "", err
		}
		if reply.Error != "" {
			return "", errors.New(reply.Error)
		}
		return reply.Value, nil
	}
}

// OnGateEnd calls ended once the gate at an address has ended, or cannot be reached, or the context has ended.
func OnGateEnd(ctx context.Context, address string, ended func()) {
	if connection, err := net.Dial("unix", address); err == nil {
		context.AfterFunc(ctx, func() { _ = connection.Close() })
		_, _ = connection.Read(make([]byte, 1)) // The gate speaks only when it is asked.
	}
	ended()
}
