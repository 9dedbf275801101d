package httpapi

import (
	"sync"
	"sync/atomic"
	"time"
)

// watchEvery is how late a deadline can take effect.
const watchEvery = 250 * time.Millisecond

// A watch closes connections that are past a deadline. net/http sets three
// deadlines for each request, and a timer for each costs more than drawing an ID.
type watch struct {
	start time.Time

	mu    sync.Mutex
	conns map[*conn]bool
	timer *time.Timer // running while there are conns
}

func newWatch() *watch { return &watch{start: time.Now(), conns: map[*conn]bool{}} }

// dueAt returns t on the watch's monotonic clock, or 0 if it is before its start.
func (w *watch) dueAt(t time.Time) int64 {
	if !t.After(w.start) {
		return 0
	}
	return int64(t.Sub(w.start))
}

func (w *watch) add(c *conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.conns[c] = true; w.timer == nil {
		w.timer = time.AfterFunc(watchEvery, w.closeOverdue)
	}
}

func (w *watch) remove(c *conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.conns, c)
}

func (w *watch) closeOverdue() {
	now := w.dueAt(time.Now())
	past := func(deadline *atomic.Int64) bool {
		due := deadline.Load()
		return due != 0 && due <= now
	}
	var overdue []*conn
	w.mu.Lock()
	for c := range w.conns {
		if past(&c.readBy) || past(&c.writeBy) {
			overdue = append(overdue, c)
		}
	}
	if len(w.conns) == 0 {
		w.timer = nil
	} else {
		w.timer.Reset(watchEvery)
	}
	w.mu.Unlock()
	for _, c := range overdue {
		c.Close()
	}
}

// SetReadDeadline leaves a real deadline to the watch. One in the distant past
// is how net/http interrupts a read, and takes effect at once.
func (c *conn) SetReadDeadline(t time.Time) error {
	due := c.listener.watch.dueAt(t)
	if c.readBy.Store(due); due != 0 {
		t = time.Time{}
	}
	return c.Conn.SetReadDeadline(t)
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.writeBy.Store(c.listener.watch.dueAt(t))
	return nil
}
