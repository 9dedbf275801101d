package respapi

import "github.com/firnid/firn/internal/server/service"

const (
	// maxBacklog is how many bytes of one client's commands are kept while it does not read.
	maxBacklog = service.MaxPending
	// chunkSize is the unit in which that memory is taken.
	chunkSize = 4 << 10
)

// A backlog is a queue of bytes, within [service.MaxPending].
type backlog struct {
	server      *Server
	place       *service.Connection
	first, last *chunk
	chunks      int
}

type chunk struct {
	next       *chunk
	hold       service.Hold
	start, end int
	data       *[chunkSize]byte // inside the struct, it would take a fifth more memory
}

// room returns where to put more bytes, or nil at a limit. Follow it with wrote.
func (b *backlog) room() []byte {
	if b.last == nil || b.last.end == chunkSize {
		if b.chunks == maxBacklog/chunkSize {
			return nil
		}
		c := b.server.chunks.Get().(*chunk)
		if !b.place.Hold(&c.hold, chunkSize) {
			b.server.chunks.Put(c)
			return nil
		}
		if b.chunks++; b.last == nil {
			b.first = c
		} else {
			b.last.next = c
		}
		b.last = c
	}
	return b.last.data[b.last.end:]
}

func (b *backlog) wrote(n int) { b.last.end += n }

// read moves the oldest bytes into p, and returns how many.
func (b *backlog) read(p []byte) (total int) {
	for b.first != nil && total < len(p) {
		c := b.first
		n := copy(p[total:], c.data[c.start:c.end])
		total += n
		if c.start += n; c.start == c.end {
			b.pop()
		}
	}
	return total
}

func (b *backlog) pop() {
	c := b.first
	if b.first = c.next; b.first == nil {
		b.last = nil
	}
	b.chunks--
	c.next, c.start, c.end = nil, 0, 0
	b.place.Release(&c.hold)
	b.server.chunks.Put(c)
}

func (b *backlog) drop() {
	for b.first != nil {
		b.pop()
	}
}
