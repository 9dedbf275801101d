package service

import (
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// A connection beyond the limit is let in for a moment, since its token may
// entitle it to a place, and a client that is just hung up on cannot say why.
const (
	// MaxSurplus is how many such connections are kept. One more closes the oldest.
	MaxSurplus = 512
	// SurplusLife is how long each of them is kept.
	SurplusLife = 3 * time.Second
)

// A Connection is a client's place under the limit on connections. It belongs to
// the first token that it shows. Those that have shown none count as one token's.
type Connection struct {
	service *Service
	socket  io.Closer
	owned   atomic.Bool // it has had a place in a token's name

	mu     sync.Mutex
	place  portion
	wait   *portion    // in the service's surplus, unless it has had a place
	expiry *time.Timer // ends that wait
	ended  bool
}

// Connect counts a new connection until Disconnect. The service closes the socket,
// which must not wait, if the connection has to give way.
func (s *Service) Connect(socket io.Closer) *Connection {
	c := &Connection{service: s, socket: socket}
	c.place = portion{size: 1, evict: c.cut}
	const forever = 1<<63 - 1 // nothing gives way to a stranger
	if !s.connections.take(&c.place, forever) {
		c.wait, c.expiry = &portion{size: 1, evict: c.cut}, time.AfterFunc(SurplusLife, c.cut)
		s.surplus.take(c.wait, 0)
	}
	return c
}

func (c *Connection) cut() { c.socket.Close() }

// Surplus reports whether the connection is beyond the limit.
func (c *Connection) Surplus() bool {
	if c.owned.Load() {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wait != nil
}

// Admit refuses a request on a connection for which the caller has no place. The
// access is nil for a request that needs no token.
func (c *Connection) Admit(access *Access) error {
	if c.owned.Load() || access == nil && !c.Surplus() || access != nil && c.claim(access.token) {
		return nil
	}
	return c.service.Refuse(Busy, "the server has its limit of %d connections: reuse connections, or raise --max-connections", c.service.config.MaxConnections)
}

func (c *Connection) claim(token tokenID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.owned.Load():
	case c.ended:
		return false
	case c.wait == nil:
		c.owned.Store(c.service.connections.transfer(&c.place, token))
	default:
		c.place.token = token
		if c.service.connections.take(&c.place, 0) {
			c.endWait()
			c.owned.Store(true)
		}
	}
	return c.owned.Load()
}

func (c *Connection) endWait() {
	if c.wait != nil {
		c.expiry.Stop()
		c.service.surplus.release(c.wait)
		c.wait = nil
	}
}

// A Hold is a part of [MaxPending].
type Hold struct{ portion portion }

// Hold reports whether the connection may keep size more bytes of requests
// waiting, until Release. If they have to give way to another token's, it is cut.
func (c *Connection) Hold(h *Hold, size int64) bool {
	h.portion = portion{token: c.place.token, size: size, evict: c.place.evict}
	return c.service.pending.take(&h.portion, 0)
}

// Release ends a hold, which can then be used again.
func (c *Connection) Release(h *Hold) { c.service.pending.release(&h.portion) }

// Disconnect frees the connection's place. It may be called again.
func (c *Connection) Disconnect() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	c.endWait()
	c.service.connections.release(&c.place)
}
