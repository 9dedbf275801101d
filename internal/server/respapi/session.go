package respapi

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/firnid/firn/internal/server/service"
)

const (
	// authTimeout is how long a connection has for its TLS handshake and its token.
	authTimeout = 10 * time.Second
	// firstBuffer is the input buffer's size until a read fills it.
	firstBuffer = 2 << 10
)

// A session is the state of one client's conversation.
type session struct {
	replies
	server  *Server
	service *service.Service
	id      int64
	name    string
	access  *service.Access // nil until authenticated
	quit    bool

	words       [maxWords][]byte
	series      series
	transaction transaction
}

func newSession(s *Server, l *link) *session {
	c := &session{replies: replies{link: l}, server: s, service: s.service, id: s.lastID.Add(1)}
	if s.service.Config().Tokens == nil {
		c.access, _ = s.service.Authenticate("") // which then cannot fail
		l.trusted = true
	}
	return c
}

// serve answers commands until the connection should end: all that one read
// brings, with one write.
func (c *session) serve() {
	defer c.endTransaction()
	idle := c.service.Config().IdleTimeout
	deadline := time.Now().Add(min(idle, authTimeout))
	if c.link.handshake(deadline) != nil {
		return
	}
	in, answered := make([]byte, 0, firstBuffer), true
	for !c.ended() {
		if answered && c.access != nil {
			deadline = time.Now().Add(idle)
		}
		midway := len(in) > 0 || c.transaction.open
		// Pools expect an idle connection to last, as with Redis. TCP's keep-alive,
		// which package net turns on, ends one whose peer is gone.
		resting := !midway && c.access != nil && !c.server.options.CloseIdle
		n, err := c.link.read(in[len(in):cap(in)], deadline, midway)
		if err != nil && (!resting || !errors.Is(err, os.ErrDeadlineExceeded) || c.service.Renew(c.access) == nil) {
			c.explain(err)
			return
		}
		in = in[:len(in)+n]
		used := c.respond(in)
		rest := in[used:]
		if len(in) == cap(in) && cap(in) < maxCommand {
			in = make([]byte, 0, maxCommand)
		}
		in, answered = append(in[:0], rest...), used > 0 || resting
		// The client has only just got its reply. Serving the others first often
		// saves a read that finds nothing, and a sleep.
		runtime.Gosched()
	}
}

// respond answers and sends. It only borrows a buffer, so that a connection that
// is waiting for input has none.
func (c *session) respond(in []byte) (used int) {
	buffer := c.server.buffers.Get().(*replyBuffer)
	defer c.server.buffers.Put(buffer)
	c.out = buffer[:0]
	used = c.answer(in)
	c.flush()
	c.out = nil
	return used
}

func (c *session) ended() bool { return c.quit || c.link.failed }

// explain tells the client why reading has ended, if it is at fault. An idle
// client is told nothing, as it would take that for the reply to its next command.
func (c *session) explain(err error) {
	if _, ok := errors.AsType[limitError](err); ok {
		c.invalid("%v", err)
	} else if c.access == nil && errors.Is(err, os.ErrDeadlineExceeded) {
		c.refuse(c.service.Refuse(service.Unauthenticated, "no token came in time: connect again, and send AUTH token first"))
	}
	c.flush()
}

// answer answers the whole commands at the start of in, and returns their size.
func (c *session) answer(in []byte) (used int) {
	for !c.ended() {
		words, size, err := parse(in[used:], c.words[:0])
		if err != nil {
			c.settle()
			c.invalid("%v", err)
			c.quit = true
		}
		if size == 0 {
			break
		}
		raw := in[used : used+size]
		if used += size; len(words) == 0 {
			continue
		}
		if !c.renewAccess() {
			break
		}
		cmd := c.server.find(words[0])
		if form := cmd.single(words); form != none && c.access != nil && !c.transaction.open {
			c.join(words[1], form)
			// A pipeline is mostly one command over and over, which needs no parsing.
			for c.series.count < maxSeries && bytes.HasPrefix(in[used:], raw) {
				c.series.count++
				used += size
			}
			continue
		}
		if c.settle(); !c.ended() {
			c.dispatch(cmd, words, raw)
			c.flushIfFull()
		}
	}
	c.settle()
	return used
}

// renewAccess follows a change of the tokens, and reports whether the connection
// goes on. As in Redis, it ends with its token, so that a pool logs in afresh.
func (c *session) renewAccess() bool {
	access := c.service.Renew(c.access)
	if access == c.access {
		return true
	}
	c.settle()
	c.access = access
	if access == nil {
		c.refuse(c.service.Refuse(service.Unauthenticated, "the token was removed from this server: connect again with another"))
		c.quit = true
	}
	return !c.ended()
}

// admit reports whether the connection has a place, and writes an error if not. A
// client that then tries another way to log in gets the same, until its time is up.
func (c *session) admit(access *service.Access) bool {
	err := c.link.place.Admit(access)
	if err != nil {
		c.refuse(fmt.Errorf("max number of clients reached: %w", err))
	}
	return err == nil
}

// dispatch runs, queues or refuses a command, which is nil if unknown.
func (c *session) dispatch(cmd *command, words [][]byte, raw []byte) {
	switch {
	case cmd == nil:
		c.unknown(words[0])
	case len(words)-1 < cmd.least || len(words)-1 > cmd.most:
		c.invalid("wrong number of arguments for '%s' command: use %s", bytes.ToLower(words[0]), cmd.usage)
	case c.access == nil && !cmd.public:
		c.needToken()
	case !c.transaction.open || cmd.inMulti == immediate:
		cmd.run(c, words[1:])
		return
	case cmd.inMulti == barred:
		c.invalid("%s cannot be used inside MULTI: send it first", bytes.ToUpper(words[0]))
	default:
		c.enqueue(raw)
		return
	}
	c.abortTransaction()
}

// invalid refuses a request that makes no sense.
func (c *session) invalid(format string, args ...any) {
	c.refuse(c.service.Refuse(service.Invalid, format, args...))
}

func (c *session) needToken() {
	c.refuse(c.service.Refuse(service.Unauthenticated, "Authentication required: give a token as the password, or send AUTH token"))
}
