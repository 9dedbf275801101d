package testserver

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// StartEtcdCluster starts the members of one etcd cluster. Call Remove on each when done.
func StartEtcdCluster(size int) (members []*Server, err error) {
	peers := make([]string, size)
	for i := range peers {
		peers[i] = fmt.Sprintf("m%d=http://%s", i, FreeAddr())
	}
	for _, peer := range peers {
		name, url, _ := strings.Cut(peer, "=")
		s, failure := prepare(Etcd, []string{"--name", name, "--listen-peer-urls", url,
			"--initial-advertise-peer-urls", url, "--initial-cluster", strings.Join(peers, ",")})
		if err = errors.Join(err, failure); failure == nil {
			members = append(members, s)
			err = errors.Join(err, s.launch())
		}
	}
	return awaitAll(members, err)
}

// StartZooKeeperEnsemble starts the members of one ensemble. Call Remove on each when done.
func StartZooKeeperEnsemble(size int) (members []*Server, err error) {
	settings := []string{"tickTime=500", "initLimit=40", "syncLimit=20"}
	for id := 1; id <= size; id++ {
		_, election, _ := net.SplitHostPort(FreeAddr())
		settings = append(settings, fmt.Sprintf("server.%d=%s:%s", id, FreeAddr(), election))
	}
	for id := 1; id <= size; id++ {
		s, failure := prepare(ZooKeeper, settings)
		if err = errors.Join(err, failure); failure == nil {
			members = append(members, s)
			s.command[len(s.command)-2] = "org.apache.zookeeper.server.quorum.QuorumPeerMain"
			err = errors.Join(err, os.WriteFile(filepath.Join(s.dataDir(), "myid"), fmt.Appendln(nil, id), 0o644), s.launch())
		}
	}
	return awaitAll(members, err)
}

// awaitAll waits for launched servers, and removes them all if err or that fails.
func awaitAll(members []*Server, err error) ([]*Server, error) {
	for _, s := range members {
		if err == nil {
			err = s.await()
		}
	}
	if err != nil {
		for _, s := range members {
			s.Remove()
		}
		return nil, err
	}
	return members, nil
}
