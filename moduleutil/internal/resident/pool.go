package resident

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	mostIdle = 64
	// longestIdle makes room for the residents that are in use, and leaves no SSH session to go stale.
	longestIdle = 20 * time.Second
)

// A request is the first line of a connection to the pool. Only requests that are equal byte for byte share a resident, so
// the launcher adds whatever else sets its task's process apart, such as the keyword environment.
type request struct {
	// Dismiss asks for the end of every resident, each of which may hold something of a machine that is about to change or
	// has changed, such as its trusted certificates or a login's groups. A busy one finishes its task first.
	Dismiss bool

	Command, Environment words
	Folder               []byte
	// Precondition is a command that must succeed before a new process is started.
	Precondition words
}

// A Pool holds the residents of one run. Its zero value is ready for use.
type Pool struct {
	mu   sync.Mutex
	idle []*process
	// round counts the dismissals.
	round int
}

// Serve answers one connection. After the request it writes an empty line if it has a resident, and then carries lines both
// ways until the task has its result. Otherwise it writes nothing, and nothing has run. The task is interrupted if the
// connection ends first.
func (p *Pool) Serve(connection *net.UnixConn) {
	defer connection.Close()
	launcher := bufio.NewReader(connection)
	var wanted request
	key, err := launcher.ReadString('\n')
	if err != nil || json.Unmarshal([]byte(key), &wanted) != nil {
		return
	}
	if wanted.Dismiss {
		p.Dismiss()
		return
	}
	resident, err := p.take(key, wanted)
	if err != nil {
		return
	}
	ctx, hangUp := context.WithCancel(context.Background())
	go func() {
		defer hangUp()
		_, _ = io.Copy(struct{ io.Writer }{resident.stdin}, launcher) // Hiding ReadFrom keeps the pipe unlocked between writes.
		_, _ = io.Copy(io.Discard, launcher)
	}()
	p.lend(ctx, resident, connection)
	_ = connection.CloseWrite()
	<-ctx.Done()
}

// lend carries a resident's lines to the launcher, and then keeps or dismisses it.
func (p *Pool) lend(ctx context.Context, resident *process, launcher io.Writer) {
	keepAlive := context.AfterFunc(ctx, resident.dismiss)
	if !resident.awaitGreeting() {
		resident.dismiss()
		return
	}
	line := []byte{'\n'}
	for isOver := false; !isOver; isOver = line[0] != Question && line[0] != Progress {
		_, _ = launcher.Write(line)
		line = resident.next()
	}
	// The resident is back before its result is out, so that the next task finds it.
	isKept := keepAlive() && line[0] == Result && p.keep(resident)
	_, _ = launcher.Write(line)
	if !isKept {
		resident.dismiss()
	}
}

// take returns an idle resident for the request, or else starts one.
func (p *Pool) take(key string, wanted request) (*process, error) {
	p.mu.Lock()
	round := p.round
	resident := p.remove(func(resident *process) bool { return resident.key == key && !resident.hasEnded() })
	p.mu.Unlock()
	if resident != nil {
		return resident, nil
	}
	resident, err := start(wanted)
	if err == nil {
		resident.key, resident.round = key, round
	}
	return resident, err
}

// remove takes out the last idle resident that fits, if there is one. The caller holds the lock.
func (p *Pool) remove(fits func(*process) bool) *process {
	for position, resident := range slices.Backward(p.idle) {
		if fits(resident) {
			resident.expiry.Stop()
			p.idle = slices.Delete(p.idle, position, position+1)
			return resident
		}
	}
	return nil
}

// keep reports whether the resident may wait for another task.
func (p *Pool) keep(resident *process) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if resident.round != p.round || len(p.idle) == mostIdle {
		return false
	}
	p.idle = append(p.idle, resident)
	resident.expiry = time.AfterFunc(longestIdle, func() {
		p.mu.Lock()
		expired := p.remove(func(other *process) bool { return other == resident })
		p.mu.Unlock()
		if expired != nil {
			expired.dismiss()
		}
	})
	return true
}

// Dismiss returns once the idle residents have ended. The busy ones end after their tasks.
func (p *Pool) Dismiss() {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.round = nil, p.round+1
	p.mu.Unlock()
	var ending sync.WaitGroup
	for _, resident := range idle {
		resident.expiry.Stop()
		ending.Go(resident.dismiss)
	}
	ending.Wait()
}
