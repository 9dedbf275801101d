// Package testserver runs throwaway database servers on loopback, from Debian's and
// conda-forge's packages, for tests, the fault drill and benchmarks.
package testserver

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const startTimeout = time.Minute

// ErrMissing says that a server's program is not installed.
var ErrMissing = errors.New("is not installed")

// errShort says that go test -short starts no server.
var errShort = errors.New("-short starts no server")

// A Server is one server process and its files. Its methods are not safe for
// concurrent use.
type Server struct {
	Kind Kind
	Addr string // host and port for clients; it stays the same across restarts

	dir      string
	tlsAddr  string  // ZooKeeper's, if it has one
	primary  *Server // a replica's, until it is promoted
	link     *Proxy  // between a replica and its primary
	command  []string
	process  *os.Process
	exited   chan struct{}
	logStart int // where the current process's output begins in the log
}

// For starts a server that ends with the test, or ends the test as [Require] does.
func For(tb testing.TB, kind Kind, settings ...string) *Server {
	tb.Helper()
	s, err := Start(kind, settings...)
	Require(tb, err)
	tb.Cleanup(s.Remove)
	return s
}

// Require ends the test if err is not nil. It skips a test that wants a server
// under -short, or that meets [ErrMissing] outside CI, and fails any other.
func Require(tb testing.TB, err error) {
	tb.Helper()
	if errors.Is(err, errShort) || errors.Is(err, ErrMissing) && os.Getenv("CI") == "" {
		tb.Skip(err)
	}
	if err != nil {
		tb.Fatal(err)
	}
}

// Find returns the first of the candidates that is installed: a command, a path
// or a pattern of paths. Its error is [ErrMissing], with the Debian package.
func Find(debianPackage string, candidates ...string) (string, error) {
	for _, candidate := range candidates {
		if paths, _ := filepath.Glob(candidate); filepath.IsAbs(candidate) && len(paths) > 0 {
			return paths[len(paths)-1], nil
		}
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s %w: run apt-get install %s", filepath.Base(candidates[0]), ErrMissing, debianPackage)
}

// FindServer is [Find] for a program that serves, such as a database or a
// browser. Under go test -short it finds none, so that none is started.
func FindServer(debianPackage string, candidates ...string) (string, error) {
	if testing.Testing() && testing.Short() {
		return "", errShort
	}
	return Find(debianPackage, candidates...)
}

// Start starts an empty server that keeps what it acknowledges. Settings change
// that or anything else: they are command-line arguments, or for ZooKeeper lines
// of its configuration file. Call Remove when done.
func Start(kind Kind, settings ...string) (*Server, error) {
	s, err := prepare(kind, settings)
	if err != nil {
		return nil, err
	}
	if err := s.Restart(); err != nil {
		s.Remove()
		return nil, err
	}
	return s, nil
}

func prepare(kind Kind, settings []string) (*Server, error) {
	dir, err := os.MkdirTemp("", "firn-"+string(kind))
	if err != nil {
		return nil, err
	}
	s := &Server{Kind: kind, Addr: FreeAddr(), dir: dir}
	if s.command, err = s.install(settings); err != nil {
		s.Remove()
		return nil, err
	}
	return s, nil
}

func (s *Server) dataDir() string { return filepath.Join(s.dir, "data") }
func (s *Server) logPath() string { return filepath.Join(s.dir, "log") }

// Log returns what the server has printed since it last started.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.logPath()) // nothing printed yet, if it fails
	return string(log[min(s.logStart, len(log)):])
}

// Restart kills the server if it runs, starts it on its files, and waits until it serves.
func (s *Server) Restart() error {
	s.Kill()
	if err := s.launch(); err != nil {
		return err
	}
	return s.await()
}

func (s *Server) launch() error {
	s.logStart += len(s.Log())
	log, err := os.OpenFile(s.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.cmd(s.command...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // it ends by being killed
		close(exited)
	}()
	return nil
}

func (s *Server) await() error {
	for deadline := time.Now().Add(startTimeout); !s.ready(); {
		select {
		case <-s.exited:
			// PostgreSQL refuses to start until its predecessor's children have gone.
			if !strings.Contains(s.Log(), "pre-existing shared memory") {
				return fmt.Errorf("%s ended while starting:\n%s", s.Kind, s.Log())
			}
			if err := s.launch(); err != nil {
				return err
			}
		case <-time.After(10 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%s did not start within %v:\n%s", s.Kind, startTimeout, s.Log())
		}
	}
	return nil
}

// Kill ends the server as kill -9 does, and keeps its files.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Kill() // it may have ended already
		<-s.exited
		s.process = nil
	}
}

// Remove ends the server and deletes its files.
func (s *Server) Remove() {
	s.shutDown()
	if s.link != nil {
		s.link.Close()
	}
	os.RemoveAll(s.dir)
}

// shutDown ends the server so that none of its processes still writes.
func (s *Server) shutDown() {
	if s.Kind == Postgres && s.process != nil && s.process.Signal(os.Interrupt) == nil {
		select {
		case <-s.exited:
		case <-time.After(10 * time.Second):
		}
	}
	s.Kill()
}

func (s *Server) cmd(command ...string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = s.dir
	confine(cmd, s.Kind != OracleMySQL) // which may be installed where only this user can read it
	return cmd
}

func (s *Server) run(command ...string) error {
	_, err := s.output(command...)
	return err
}

func (s *Server) output(command ...string) (string, error) {
	var complaints strings.Builder
	cmd := s.cmd(command...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", command[0], err, out, &complaints)
	}
	return strings.TrimSpace(string(out)), nil
}
