package server

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A Protocol is one way to reach the server. Its value is also its flag's name.
type Protocol string

// The protocols.
const (
	HTTP  Protocol = "http"
	Redis Protocol = "redis"
	GRPC  Protocol = "grpc"
)

// Off stands in place of an address for a protocol that is not served.
const Off = "off"

// Protocols returns every protocol.
func Protocols() []Protocol { return []Protocol{HTTP, Redis, GRPC} }

// DefaultAddress returns where the protocol is served if no address is given.
func (p Protocol) DefaultAddress() string {
	return "127.0.0.1:" + strconv.Itoa(7451+slices.Index(Protocols(), p))
}

// An Endpoint is where one protocol is served.
type Endpoint struct {
	Protocol Protocol
	// Addr is resolved already, so the address that is judged is the one that is used.
	Addr net.Addr
}

// Exposed reports whether another host may be able to connect.
func (e Endpoint) Exposed() bool {
	addr, isTCP := e.Addr.(*net.TCPAddr)
	return isTCP && !addr.IP.IsLoopback()
}

func (e Endpoint) listen() (net.Listener, error) {
	if addr, isSocket := e.Addr.(*net.UnixAddr); isSocket {
		return listenOnSocket(addr)
	}
	return net.ListenTCP("tcp", e.Addr.(*net.TCPAddr))
}

// Endpoints resolves the given addresses. Only if there is none do the protocols
// that are not [Off] get their defaults, so whoever chooses a port gets no others.
func Endpoints(given map[Protocol]string) (endpoints []Endpoint, err error) {
	chosen := false
	for _, address := range given {
		chosen = chosen || address != Off
	}
	for _, p := range Protocols() {
		address, isGiven := given[p]
		if address == Off || !isGiven && chosen {
			continue
		}
		if !isGiven {
			address = p.DefaultAddress()
		}
		addr, err := p.resolve(address)
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", p, err)
		}
		endpoints = append(endpoints, Endpoint{p, addr})
	}
	if len(endpoints) == 0 {
		return nil, errors.New("every protocol is off: give an address to --http, --redis or --grpc")
	}
	return endpoints, nil
}

func (p Protocol) resolve(address string) (net.Addr, error) {
	if path, isSocket := strings.CutPrefix(address, socketScheme); isSocket {
		return socketAddress(path)
	}
	addr, err := resolveTCP(address)
	if err != nil {
		return nil, fmt.Errorf("%w: write HOST:PORT, such as %s, unix:PATH or %s", err, p.DefaultAddress(), Off)
	}
	return addr, nil
}

func resolveTCP(address string) (*net.TCPAddr, error) {
	// The resolver would take a missing port for 0, and a word for a service's name.
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("%q is not a host and a port from 0 to 65535", address)
	}
	return net.ResolveTCPAddr("tcp", address)
}

// Listeners are the open ports and sockets of a server that has yet to run.
type Listeners map[Protocol]net.Listener

// Listen opens every endpoint, or none.
func Listen(endpoints []Endpoint) (Listeners, error) {
	listeners := Listeners{}
	for _, e := range endpoints {
		l, err := e.listen()
		if err != nil {
			listeners.Close()
			if cause, ok := errors.AsType[*os.SyscallError](err); ok {
				err = cause.Err
			}
			return nil, fmt.Errorf("cannot listen on %s: %w: give --%s another address, or %s", e.Addr, err, e.Protocol, Off)
		}
		listeners[e.Protocol] = l
	}
	return listeners, nil
}

// Close closes the ports that are still open.
func (ls Listeners) Close() {
	for _, l := range ls {
		l.Close()
	}
}
