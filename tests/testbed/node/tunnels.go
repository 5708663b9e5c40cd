package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
)

// tunnels is a listener that takes each connection through an HTTP CONNECT, and accepts those that ask for one address.
type tunnels struct {
	net.Listener
	address string
}

func (t tunnels) Accept() (net.Conn, error) {
	for {
		connection, err := t.Listener.Accept()
		if err != nil {
			return nil, err
		}
		// The client sends nothing more until it has the answer, so the buffer holds only the request.
		request, err := http.ReadRequest(bufio.NewReader(connection))
		if err == nil && request.Method == http.MethodConnect && request.RequestURI == t.address {
			fmt.Fprint(connection, "HTTP/1.1 200 OK\r\n\r\n")
			return connection, nil
		}
		fmt.Fprint(connection, "HTTP/1.1 502 Bad Gateway\r\n\r\n")
		connection.Close()
	}
}
