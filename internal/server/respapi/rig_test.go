package respapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
)

const (
	token      = "0123456789abcdef"
	orderToken = "fedcba9876543210" // covers only orders
)

func withTokens() service.Config {
	return service.Config{Tokens: testkit.Must(service.ParseTokens(token + "\n" + orderToken + " orders"))}
}

// A rig is a running server over a store with some counters.
type rig struct {
	*testing.T
	server   *Server
	store    *testkit.Store
	listener net.Listener
}

func newRig(t *testing.T, l net.Listener, config service.Config, opts Options) *rig {
	r := &rig{T: t, store: testkit.Wrap(firntest.NewStore()), listener: l}
	for name, spec := range map[string]firn.CounterSpec{
		"orders":   {},
		"ordered":  {Ordered: true},
		"day:*":    {},
		"odd":      {Increment: 2},
		"five":     {Max: 5},
		"shuffled": {Start: 1000, Max: 9999, Shuffled: true},
		"wide":     {Max: 1 << 62, Shuffled: true},
		"edge":     {Start: 9007199254740943, Max: 1 << 62},
		"huge":     {Start: 9007199254740993, Max: 1 << 62},
	} {
		if err := firn.CreateCounter(t.Context(), r.store, name, spec); err != nil {
			t.Fatal(err)
		}
	}
	config.Logger = slog.New(slog.DiscardHandler)
	svc := service.New(r.store, config)
	r.server = New(svc, opts)
	served := make(chan error)
	go func() { served <- r.server.Serve(l) }()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if err := errors.Join(r.server.Shutdown(ctx), <-served, svc.Close()); err != nil {
			t.Error(err)
		}
		if svc.Connections() != 0 || !svc.Connect(io.NopCloser(nil)).Hold(new(service.Hold), service.MaxPending) {
			t.Error("memory or a connection was not given back")
		}
	})
	return r
}

// onLoopback starts a server on a real socket.
func onLoopback(t *testing.T, config service.Config, opts Options) *rig {
	return newRig(t, testkit.Must(net.Listen("tcp", "127.0.0.1:0")), config, opts)
}

func (r *rig) addr() string { return r.listener.Addr().String() }

// failWrites makes the store's writes fail, with a message that looks like a reply.
func (r *rig) failWrites() {
	r.store.Before(testkit.Swap, func(testkit.Call) error { return errors.New("down\r\n+OK") })
}

// inBubble runs a test in simulated time, over connections that buffer nothing.
func inBubble(t *testing.T, config service.Config, opts Options, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)))
		test(newRig(t, &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}, config, opts))
	})
}

type pipeListener struct {
	net.Listener
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

// A peer is a client in a bubble.
type peer struct {
	*testing.T
	net.Conn
	closed bool // by the server
}

func (r *rig) dial() *peer {
	ours, theirs := net.Pipe()
	r.listener.(*pipeListener).conns <- theirs
	r.Cleanup(func() { ours.Close() })
	return &peer{T: r.T, Conn: ours}
}

func (p *peer) send(text string) { _, _ = io.WriteString(p.Conn, text) } // receive tells of a closed connection

// receive returns what the server sends until it closes or is silent for a millisecond.
func (p *peer) receive() string {
	var got []byte
	for buf := make([]byte, 16<<10); ; {
		_ = p.SetReadDeadline(time.Now().Add(time.Millisecond))
		n, err := p.Read(buf)
		if got = append(got, buf[:n]...); err != nil {
			p.closed = errors.Is(err, io.EOF)
			return string(got)
		}
	}
}

// expect sends lines of words as arrays, and checks the replies.
func (p *peer) expect(commands, want string) {
	p.Helper()
	p.send(encode(commands))
	p.expectReplies(want)
}

// expectReplies checks lines, which want separates by "|". One that ends in "…" is a prefix.
func (p *peer) expectReplies(want string) {
	p.Helper()
	got := p.receive()
	lines, wanted := strings.Split(strings.TrimSuffix(got, "\r\n"), "\r\n"), strings.Split(want, "|")
	same := len(lines) == len(wanted)
	for i := 0; same && i < len(lines); i++ {
		prefix, partial := strings.CutSuffix(wanted[i], "…")
		same = lines[i] == prefix || partial && strings.HasPrefix(lines[i], prefix)
	}
	if !same {
		p.Errorf("got %.1000q, want %.1000q", got, want)
	}
}

func (p *peer) expectClosed(want bool) {
	p.Helper()
	if rest := p.receive(); rest != "" || p.closed != want {
		p.Errorf("closed is %v after %.200q, want %v after nothing", p.closed, rest, want)
	}
}

// encode frames commands that are separated by ";".
func encode(commands string) string {
	var b strings.Builder
	for command := range strings.SplitSeq(commands, ";") {
		if command != "" {
			b.WriteString(frame(strings.Split(command, " ")...))
		}
	}
	return b.String()
}

func frame(words ...string) string {
	text := fmt.Sprintf("*%d\r\n", len(words))
	for _, word := range words {
		text += fmt.Sprintf("$%d\r\n%s\r\n", len(word), word)
	}
	return text
}

// counting returns the integer replies from 1 to n.
func counting(n int) string {
	var text []byte
	for i := range n {
		text = fmt.Appendf(text, ":%d\r\n", i+1)
	}
	return string(text)
}
