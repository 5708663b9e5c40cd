package kube

import "gantry.deploy/moduleutil"

// A Client holds the parts through which one task uses one cluster. It is for code that needs most of
// them. Other code takes only the part that it needs, so a function that is given a [Reader] cannot write.
type Client struct {
	Connection *Connection
	Planned    *Planned
	Discovery  *Discovery
	Reader     *Reader
	Writer     *Writer
}

// Connect returns a client that writes under the name of the field manager. It makes no request.
func Connect(task *moduleutil.Task, options Options, manager string) (*Client, error) {
	connection, err := newConnection(task, options)
	if err != nil {
		return nil, err
	}
	c := &Client{Connection: connection, Planned: &Planned{connection}}
	c.Discovery = &Discovery{connection: connection, planned: c.Planned}
	c.Reader = &Reader{connection: connection, planned: c.Planned, discovery: c.Discovery}
	c.Writer = &Writer{connection: connection, discovery: c.Discovery, reader: c.Reader, manager: manager}
	return c, nil
}

// Task returns the task that the client works for.
func (c *Client) Task() *moduleutil.Task { return c.Connection.task }
