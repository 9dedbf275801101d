//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/testserver"
)

// The load: each server gives 1,000 IDs a second from each space, and a command
// takes a batch from each space once a second.
const (
	batch       = "50"
	requestGap  = 50 * time.Millisecond
	commandGap  = time.Second
	servicePace = 20 * time.Millisecond // how often a wait for service looks
	patience    = time.Minute           // how long it lasts
)

// The fleet's spaces.
const (
	snowflakes = "snowflake"
	coarse     = "js53-fleet" // its tick is a second, so two processes in one slot always collide
	plain      = "invoices"
	ordered    = "tickets"
	shuffled   = "coupons"
	member     = "order:1"
	newMember  = "order:2" // first used after a backup
)

func isCounter(space string) bool { return space != snowflakes && space != coarse }

// A fleet is the processes that use a store through an event, and all that they issued.
type fleet struct {
	firn   program
	store  string
	admin  string // if set, store is a firn:// URL, and this one may create spaces in it
	dir    string // for files and sockets
	spaces []string

	ctx     context.Context // ends when the running processes are to end
	cancel  context.CancelFunc
	working sync.WaitGroup
	servers []*exec.Cmd
	clients []*client // those that must be served

	tally tally
}

// A client draws from one space, through one server or by one command after another.
type client struct {
	space    string
	server   bool
	stranded bool // only its IDs count, since it is bound to fail

	// The tally guards these.
	asked, answered time.Time // of the latest call that succeeded
	last            firn.ID
	err             error // of the latest call
}

// open creates the spaces in a store, and draws from each once.
func (f *fleet) open(store string) error {
	f.store, f.spaces = store, []string{snowflakes, coarse, plain, ordered, shuffled, member}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	for _, definition := range []string{
		coarse + " --workers 0-9", // few, so that a slot whose claim was lost is soon claimed again
		plain + " --counter",
		ordered + " --counter --ordered",
		shuffled + " --counter --shuffled",
		"order:* --counter",
	} {
		if _, err := f.firn.run(cmp.Or(f.admin, store), "create "+definition); err != nil {
			return err
		}
	}
	for _, space := range f.spaces {
		if err := f.next(store, space); err != nil {
			return err
		}
	}
	return nil
}

// next runs one "firn next".
func (f *fleet) next(store, space string) error {
	asked := time.Now()
	out, err := f.firn.run(store, "next "+space+" -n "+batch)
	return f.tally.enter(&client{space: space}, asked, out, err)
}

// start starts two servers and the commands, and waits until all are served.
func (f *fleet) start() error {
	if err := f.startServers(2); err != nil {
		return err
	}
	f.startCommands()
	return f.awaitService(f.spaces...)
}

func (f *fleet) startCommands() {
	for _, space := range f.spaces {
		store := f.store
		f.keepDrawing(&client{space: space}, commandGap, func(ctx context.Context) (string, error) {
			return output(f.firn.command(ctx, store, "next "+space+" -n "+batch))
		})
	}
}

func (f *fleet) startServers(n int) error {
	for range n {
		if err := f.startFirnServer(f.store, false); err != nil {
			return err
		}
	}
	return nil
}

// startStranded starts a server that knows one address of the store. Once that is
// gone it issues what it holds, and never learns of a failover.
func (f *fleet) startStranded(store string) error { return f.startFirnServer(store, true) }

func (f *fleet) startFirnServer(store string, stranded bool) error {
	addr, web := testserver.FreeAddr(), http.DefaultClient
	listen := addr
	if f.admin != "" { // a sidecar, whose socket has the path of any that was killed before it
		socket := filepath.Join(f.dir, fmt.Sprint(len(f.servers), ".sock"))
		listen, web = "unix:"+socket, &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}}}
	}
	cmd := f.firn.command(f.ctx, store, "serve --http "+listen)
	var log strings.Builder
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		return err
	}
	f.servers = append(f.servers, cmd)
	if err := awaitHealth(web, addr); err != nil {
		f.kill()
		return fmt.Errorf("firn serve: %w\n%s", err, &log)
	}
	for _, space := range f.spaces {
		f.keepDrawing(&client{space: space, server: true, stranded: stranded}, requestGap, func(ctx context.Context) (string, error) {
			return get(ctx, web, "http://"+addr+"/v1/next/"+space+"?n="+batch)
		})
	}
	return nil
}

func awaitHealth(web *http.Client, addr string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return eventually(func() error {
		_, err := get(ctx, web, "http://"+addr+"/healthz")
		return err
	})
}

// serverClients returns the clients that draw through a server.
func (f *fleet) serverClients() []*client {
	return slices.DeleteFunc(slices.Clone(f.clients), func(c *client) bool { return !c.server })
}

func (f *fleet) keepDrawing(c *client, gap time.Duration, call func(context.Context) (string, error)) {
	ctx := f.ctx
	if !c.stranded {
		f.clients = append(f.clients, c)
	}
	f.working.Go(func() {
		for ctx.Err() == nil {
			asked := time.Now()
			out, err := call(ctx)
			if err != nil && ctx.Err() != nil {
				err = errCutShort
			}
			_ = f.tally.enter(c, asked, out, err) // the tally counts it
			_ = await.Sleep(ctx, gap-time.Since(asked))
		}
	})
}

// kill ends every process as kill -9 does. The fleet can then start others.
func (f *fleet) kill() {
	if f.cancel == nil {
		return
	}
	f.cancel()
	f.working.Wait()
	for _, server := range f.servers {
		_ = server.Wait() // it was killed
	}
	f.servers, f.clients = nil, nil
	f.ctx, f.cancel = context.WithCancel(context.Background())
}

// awaitService waits until every client of the spaces has made a new call that succeeded.
func (f *fleet) awaitService(spaces ...string) error {
	since := time.Now()
	return eventually(func() error { return f.tally.served(f.clients, spaces, since) })
}

func eventually(try func() error) error {
	for start := time.Now(); ; time.Sleep(servicePace) {
		if err := try(); err == nil {
			return nil
		} else if time.Since(start) > patience {
			return fmt.Errorf("after %v: %w", patience, err)
		}
	}
}

// get returns the body of an answer with status 200, and makes any other an error.
func get(ctx context.Context, web *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	answer, err := web.Do(request)
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if answer.StatusCode != http.StatusOK {
		return "", errors.New(string(body))
	}
	return string(body), err
}
