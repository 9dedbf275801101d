package testserver

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"time"
)

// Exec gives a statement to a SQL server, or words to Redis, through the server's
// own client, and returns the bare answer.
func (s *Server) Exec(statement string) (string, error) {
	switch s.Kind {
	case Postgres:
		return s.output(s.tool("psql", "-XAt", "-c", statement)...)
	case MySQL, OracleMySQL:
		return s.output(s.tool("mysql", "-NB", "-e", statement, "test")...)
	default:
		return s.output(s.tool("redis-cli", strings.Fields(statement)...)...)
	}
}

func (s *Server) execAll(statements ...string) error {
	for _, statement := range statements {
		if _, err := s.Exec(statement); err != nil {
			return err
		}
	}
	return nil
}

// awaitAnswer repeats a statement until its answer contains want.
func (s *Server) awaitAnswer(statement, want string) error {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(50 * time.Millisecond) {
		got, err := s.Exec(statement)
		if err == nil && strings.Contains(got, want) {
			return nil
		}
		if time.Now().After(deadline) {
			return errors.Join(err, fmt.Errorf("%s answers %q with %q after %v, and not %q:\n%s", s.Kind, statement, got, startTimeout, want, s.Log()))
		}
	}
}

// tool returns the command that runs one of the server's client programs on it.
func (s *Server) tool(name string, args ...string) []string {
	host, port, _ := net.SplitHostPort(s.Addr)
	if s.Kind == Postgres || s.Kind == OracleMySQL {
		name = filepath.Join(filepath.Dir(s.command[0]), name)
	}
	switch s.Kind {
	case Postgres:
		return append([]string{name, "-d", s.URL()}, args...)
	case MySQL, OracleMySQL:
		return append([]string{name, "--no-defaults", "-h", host, "-P", port, "-u", "root"}, args...)
	default:
		return append([]string{name, "-e", "-h", host, "-p", port}, args...)
	}
}
