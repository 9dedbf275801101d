package httpapi

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"
)

// A caller is the context of a connection's requests. It ends when the client
// hangs up, so that a request that was waiting draws nothing.
//
// Only a read shows a hang-up, and that takes a goroutine. So it starts when
// something asks for Done, as only what waits does.
type caller struct {
	context.Context
	leave context.CancelFunc
	conn  *conn

	mu        sync.Mutex
	answering bool          // whether fasthttp is in the handler, and so not reading
	listening chan struct{} // closed when the read has ended; nil if none began
}

func (c *caller) Done() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answering && c.listening == nil {
		c.listening = make(chan struct{})
		_ = c.conn.SetReadDeadline(time.Time{}) // it fails only if the read will
		go c.listen(c.listening)
	}
	return c.Context.Done()
}

func (c *caller) listen(ended chan<- struct{}) {
	defer close(ended)
	if _, err := c.conn.in.Peek(1); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.leave()
	}
}

// begin lends the caller the connection's reading side, until end.
func (c *caller) begin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answering = true
}

// end interrupts any read. fasthttp sets a new deadline before its next.
func (c *caller) end() {
	c.mu.Lock()
	listening := c.listening
	c.answering, c.listening = false, nil
	c.mu.Unlock()
	if listening != nil {
		_ = c.conn.SetReadDeadline(time.Unix(1, 0))
		<-listening
	}
}
