//go:build linux

package doctest

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/firnid/firn/internal/testkit"
)

// defaultPorts returns the documented port of each protocol.
func defaultPorts() map[string]string {
	return map[string]string{"http": "7451", "redis": "7452", "grpc": "7453"}
}

// serve starts a "firn serve" command in place of the previous one, with every
// protocol on a free port of loopback, and waits until it listens.
func (d *desk) serve(command string) error {
	d.stop()
	waiting := defaultPorts()
	for _, port := range waiting {
		d.ports[port] = "0"
	}
	command, err := d.localize(command, d.ports)
	if err != nil {
		return err
	}
	maps.DeleteFunc(waiting, func(protocol, _ string) bool { return strings.Contains(command, "--"+protocol+" off") })

	cmd := d.command("bash", "-c", "exec env FIRN_HTTP=127.0.0.1:0 FIRN_REDIS=127.0.0.1:0 FIRN_GRPC=127.0.0.1:0 "+command)
	log, err := cmd.StderrPipe()
	testkit.Check(d.T, err)
	testkit.Check(d.T, cmd.Start())
	d.stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		_, _ = io.Copy(io.Discard, log)
		_ = cmd.Wait() // package server tests how it ends
	})
	d.Cleanup(d.stop)

	var said string
	listening := regexp.MustCompile(`listening.*protocol\W+(\w+).*(?:127\.0\.0\.1:(\d+)|\.sock)`)
	for lines := bufio.NewScanner(log); len(waiting) > 0; said += lines.Text() + "\n" {
		if !lines.Scan() {
			return fmt.Errorf("it ended:\n%s", said)
		}
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			d.ports[waiting[match[1]]] = match[2]
			delete(waiting, match[1])
		}
	}
	return nil
}
