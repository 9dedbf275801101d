package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

const (
	// socketScheme starts the address of a Unix socket.
	socketScheme = "unix:"
	// maxSocketPath is the most bytes that the system takes, which differs between systems.
	maxSocketPath = len(syscall.RawSockaddrUnix{}.Path) - 1
	// socketMode lets in whoever can reach the socket's directory, as loopback lets
	// in every user. A sidecar's neighbour seldom has its user or its group.
	socketMode = 0o666
)

// socketAddress reads what follows [socketScheme]: a path, or //PATH as gRPC's clients write it.
func socketAddress(path string) (net.Addr, error) {
	switch path = strings.TrimPrefix(path, "//"); {
	case path == "" || path[0] == '@': // Linux would take @ for a socket with no file, and so no permissions
		return nil, fmt.Errorf("%q is not a file's path: write one such as unix:/run/firn/firn.sock", path)
	case len(path) > maxSocketPath:
		return nil, fmt.Errorf("the path has %d bytes, and a socket's can have %d: choose a shorter one, which may be relative", len(path), maxSocketPath)
	}
	return &net.UnixAddr{Net: "unix", Name: path}, nil
}

// A socket is a listener whose file goes when it is closed.
type socket struct {
	net.Listener
	close func() error
}

// listenOnSocket takes the place of a socket that a killed server left, and of nothing else.
func listenOnSocket(addr *net.UnixAddr) (net.Listener, error) {
	// Others may write to the directory, and a link of theirs must not lead Chmod out of it.
	dir, err := os.OpenRoot(filepath.Dir(addr.Name))
	if err != nil {
		return nil, fmt.Errorf("its directory must exist, and be open to this user (%w)", errors.Unwrap(err))
	}
	defer dir.Close()
	if err := removeIfDead(addr); err != nil {
		return nil, err
	}
	l, err := net.ListenUnix("unix", addr)
	if err != nil {
		return nil, err
	}
	name := filepath.Base(addr.Name)
	file, err := dir.Lstat(name)
	if err == nil {
		err = dir.Chmod(name, socketMode)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	// Only once, since a later file can have the closed socket's inode.
	return socket{l, sync.OnceValue(func() error {
		// If someone removed the file, the path may be another server's by now.
		if now, err := os.Lstat(addr.Name); err == nil && os.SameFile(now, file) {
			os.Remove(addr.Name)
		}
		return l.Close()
	})}, nil
}

// removeIfDead removes a socket that refuses connections. Any other failure to
// connect, such as a full queue, may be a live server's.
func removeIfDead(addr *net.UnixAddr) error {
	if file, err := os.Lstat(addr.Name); err == nil && file.Mode().Type() != fs.ModeSocket {
		return errors.New("something that is not a socket is there")
	}
	conn, err := net.DialUnix("unix", nil, addr)
	if err == nil {
		conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		return os.Remove(addr.Name)
	}
	return nil // listening says what is wrong, if anything is
}

func (s socket) Close() error { return s.close() }
