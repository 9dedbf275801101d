package connlimit

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var errFull = errors.New("full")

// onlyOne is a limit of one connection.
type onlyOne struct{ open atomic.Int64 }

func (o *onlyOne) Connect() error {
	if !o.open.CompareAndSwap(0, 1) {
		return errFull
	}
	return nil
}

func (o *onlyOne) Disconnect() { o.open.Add(-1) }

// A queue is a listener that has run dry once its connections are accepted.
type queue struct {
	net.Listener
	waiting []net.Conn
}

func (q *queue) Accept() (net.Conn, error) {
	if len(q.waiting) == 0 {
		return nil, net.ErrClosed
	}
	c := q.waiting[0]
	q.waiting = q.waiting[1:]
	return c, nil
}

// dial returns a connection's two ends. The server's is nil if l dropped it.
func (q *queue) dial(l net.Listener) (client, server net.Conn) {
	client, raw := net.Pipe()
	q.waiting = append(q.waiting, raw)
	server, _ = l.Accept()
	return client, server
}

func TestAPlaceIsFreedOnce(t *testing.T) {
	q, limit := new(queue), new(onlyOne)
	l := Listener(q, limit)
	_, first := q.dial(l)
	_, second := q.dial(l)
	if Refusal(first) != nil || !errors.Is(Refusal(second), errFull) {
		t.Fatalf("the refusals are %v and %v", Refusal(first), Refusal(second))
	}
	second.Close()
	if limit.open.Load() != 1 {
		t.Error("a refused connection freed another's place")
	}
	first.Close()
	first.Close()
	if open := limit.open.Load(); open != 0 {
		t.Errorf("%d connections are counted after the last was closed twice", open)
	}
}

func TestTheSurplusIsSmallAndBrief(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := new(queue)
		l := Listener(q, new(onlyOne))
		_, served := q.dial(l)
		for range 2 { // the second round needs the first one's places
			var client, server net.Conn
			for i := range MaxSurplus {
				if client, server = q.dial(l); server == nil {
					t.Fatalf("surplus connection %d was dropped", i)
				}
			}
			start := time.Now()
			dropped, kept := q.dial(l)
			if _, err := dropped.Read(make([]byte, 1)); kept != nil || !errors.Is(err, io.EOF) || time.Since(start) != 0 {
				t.Errorf("one too many ended after %v with %v", time.Since(start), err)
			}
			if _, err := client.Read(make([]byte, 1)); !errors.Is(err, io.EOF) || time.Since(start) != SurplusLife {
				t.Errorf("a surplus connection ended after %v with %v", time.Since(start), err)
			}
			synctest.Wait()
			server.Close() // frees nothing a second time
		}
		if err := served.SetDeadline(time.Time{}); err != nil {
			t.Errorf("the connection within the limit was closed: %v", err)
		}
	})
}
