//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/firnid/firn/internal/testserver"
)

// Centrals are firn servers on one store, which other processes use as their store.
type centrals struct {
	reserve, admin string // tokens
	servers        []*central
}

// A central is one of them. Its address stays the same across restarts.
type central struct {
	firn                program
	store, addr, tokens string
	cmd                 *exec.Cmd
}

// startCentrals starts n servers. Call kill on the result, even after an error.
func startCentrals(firn program, store string, n int) (*centrals, error) {
	c := &centrals{reserve: rand.Text(), admin: rand.Text()}
	spaces := []string{snowflakes, coarse, plain, ordered, shuffled, "order:*"}
	for _, sp := range drilled() {
		spaces = append(spaces, sp.name)
	}
	tokens := c.admin + " +admin; " + c.reserve + " +reserve " + strings.Join(spaces, " ")
	for range n {
		c.servers = append(c.servers, &central{firn: firn, store: store, addr: testserver.FreeAddr(), tokens: tokens})
	}
	return c, restartAll(c.servers)
}

func (c *centrals) addrs() (addrs []string) {
	for _, server := range c.servers {
		addrs = append(addrs, server.addr)
	}
	return addrs
}

func (c *centrals) kill() { killAll(c.servers) }

func firnURL(token string, addrs []string) string {
	return "firn://:" + token + "@" + strings.Join(addrs, ",")
}

func signalAll(servers []*central, sig syscall.Signal) {
	for _, c := range servers {
		if c.cmd != nil {
			_ = c.cmd.Process.Signal(sig) // it may have ended
		}
	}
}

func killAll(servers []*central) {
	signalAll(servers, syscall.SIGKILL)
	for _, c := range servers {
		if c.cmd != nil {
			_ = c.cmd.Wait() // it was killed
			c.cmd = nil
		}
	}
}

// restartAll starts servers that are not running, and waits until they serve.
func restartAll(servers []*central) error {
	logs := make([]strings.Builder, len(servers))
	for i, c := range servers {
		cmd := c.firn.command(context.Background(), c.store, "serve --http "+c.addr)
		cmd.Env, cmd.Stderr = append(os.Environ(), "FIRN_TOKENS="+c.tokens), &logs[i]
		if err := cmd.Start(); err != nil {
			return err
		}
		c.cmd = cmd
	}
	for i, c := range servers {
		if err := awaitHealth(http.DefaultClient, c.addr); err != nil {
			killAll(servers)
			return fmt.Errorf("a central server: %w\n%s", err, &logs[i])
		}
	}
	return nil
}

// centralFaults is how many different things disturb does.
const centralFaults = 4

// disturb takes servers away while wait runs. As turn rises it kills all, pauses one, kills
// one and pauses all. A paused server sends on, late, the swaps that it had received.
func (c *centrals) disturb(turn int, wait func()) error {
	victims := c.servers
	if kind := turn % centralFaults; kind == 1 || kind == 2 {
		victims = victims[turn%len(victims):][:1]
	}
	if turn%2 == 0 {
		killAll(victims)
		wait()
		return restartAll(victims)
	}
	signalAll(victims, syscall.SIGSTOP)
	wait()
	signalAll(victims, syscall.SIGCONT)
	return nil
}

// behindCentrals starts servers on a store that end with the scene.
func (s *scene) behindCentrals(store string, n int) (*centrals, error) {
	c, err := startCentrals(s.firn, store, n)
	s.cleanUps = append(s.cleanUps, c.kill)
	return c, err
}

// useCentrals starts the fleet on three servers, with a token that may only reserve.
func (s *scene) useCentrals(store string) (*centrals, error) {
	c, err := s.behindCentrals(store, 3)
	if err != nil {
		return nil, err
	}
	s.admin = firnURL(c.admin, c.addrs())
	return c, s.use(firnURL(c.reserve, c.addrs()))
}

// loseCentrals kills and pauses the central servers under sidecars, and then kills the sidecars.
func loseCentrals(s *scene) error {
	server, err := s.startServer(testserver.Postgres)
	if err != nil {
		return err
	}
	c, err := s.useCentrals(server.URL())
	if err != nil {
		return err
	}
	var broken []error
	for turn := range centralFaults {
		if err := c.disturb(turn, func() {
			down := time.Now()
			time.Sleep(3 * time.Second)
			// Nothing comes back until the sidecars have answered, so they did it alone.
			sidecars := s.serverClients()
			broken = append(broken, eventually(func() error { return s.tally.served(sidecars, []string{snowflakes, coarse}, down.Add(time.Second)) }))
		}); err != nil {
			return err
		}
		if err := s.awaitService(s.spaces...); err != nil {
			return err
		}
	}
	s.kill()
	return errors.Join(append(broken, s.goOnUnharmed(s.start))...)
}
