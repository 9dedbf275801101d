package testserver

import (
	"io"
	"net"
	"sync"
	"time"
)

// A Fault is what a [Proxy] does to traffic.
type Fault int

// The faults.
const (
	None        Fault = iota
	Refuse            // connections are cut at once
	DropReplies       // requests reach the server, and nothing comes back
	Blackhole         // nothing passes either way, and connections stay open
)

// A Proxy passes connections on to a server, with faults. It is safe for concurrent use.
type Proxy struct {
	Addr string

	listener net.Listener
	mu       sync.Mutex
	target   string
	fault    Fault
	latency  time.Duration
	lost     chan struct{} // closed at the current fault's first loss
	conns    map[net.Conn]bool
}

// NewProxy listens on loopback for the server at target. Call Close when done.
func NewProxy(target string) (*Proxy, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{Addr: l.Addr().String(), listener: l, target: target, lost: make(chan struct{}), conns: map[net.Conn]bool{}}
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p, nil
}

// Set changes the fault. Starting [Refuse] or ending any fault cuts the open
// connections, since their streams may have lost bytes.
func (p *Proxy) Set(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if fault == Refuse || p.fault != None {
		for conn := range p.conns {
			conn.Close()
		}
	}
	p.fault, p.lost = fault, make(chan struct{})
}

// Redirect sends new connections to another server, as a virtual address does
// after a failover.
func (p *Proxy) Redirect(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// Lost returns a channel that is closed once the current fault has discarded some bytes.
func (p *Proxy) Lost() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lost
}

// SetLatency holds up each piece of a reply for d.
func (p *Proxy) SetLatency(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latency = d
}

// Close cuts all connections and stops listening.
func (p *Proxy) Close() {
	p.listener.Close()
	p.Set(Refuse)
}

// track adds or removes an open connection, and returns the fault.
func (p *Proxy) track(conn net.Conn, open bool) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	if delete(p.conns, conn); open {
		p.conns[conn] = true
	}
	return p.fault
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	defer p.track(client, false)
	if p.track(client, true) == Refuse {
		return
	}
	p.mu.Lock()
	target := p.target
	p.mu.Unlock()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(lossy{p, server, Blackhole}, client) // either side ending is the usual way out
		server.Close()
	}()
	_, _ = io.Copy(lossy{p, client, DropReplies}, server)
}

// A lossy writer discards what it is given during a fault or a worse one.
type lossy struct {
	proxy *Proxy
	to    io.Writer
	from  Fault
}

func (l lossy) Write(data []byte) (int, error) {
	l.proxy.mu.Lock()
	lost, latency := l.proxy.fault >= l.from, l.proxy.latency
	if lost {
		select {
		case <-l.proxy.lost:
		default:
			close(l.proxy.lost)
		}
	}
	l.proxy.mu.Unlock()
	if l.from == DropReplies {
		time.Sleep(latency)
	}
	if lost {
		return len(data), nil
	}
	return l.to.Write(data)
}
