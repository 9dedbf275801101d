package zkurl

import (
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// After a long outage the client connects twice: once to hear that its session
// has expired, and once for a new one. It must not pause between the two.
func TestZooKeeperSessionIsReplacedAtOnce(t *testing.T) {
	t.Parallel()
	server := testserver.For(t, testserver.ZooKeeper, "tickTime=100", "maxSessionTimeout=2000")
	var cutOff atomic.Bool
	sockets := make(chan net.Conn, 100)
	conn := testkit.Must(connectZooKeeper(func(network, address string, timeout time.Duration) (net.Conn, error) {
		if cutOff.Load() {
			return nil, errors.New("cut off")
		}
		socket, err := net.DialTimeout(network, address, timeout)
		if err == nil {
			sockets <- socket
		}
		return socket, err
	}, server.Addr))
	defer conn.Close()
	testkit.Must(conn.Create("/session", nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll)))
	witness := testkit.Must(connectZooKeeper(net.DialTimeout, server.Addr))
	defer witness.Close()

	cutOff.Store(true)
	for len(sockets) > 0 {
		(<-sockets).Close()
	}
	testkit.Until(t, "the session expires", func() bool {
		exists, _, err := witness.Exists("/session")
		return err == nil && !exists
	})
	cutOff.Store(false)
	<-sockets
	first := time.Now()
	<-sockets
	if gap := time.Since(first); gap > 900*time.Millisecond {
		t.Errorf("the second connection came after %v", gap)
	}
}
