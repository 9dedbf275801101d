//go:build unix

package main

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/firnid/firn/internal/testserver"
)

// A backUp takes a backup, and returns what restores it.
type backUp func() (restore func() error, err error)

func restoreServer(kind testserver.Kind, how func(*testserver.Server) (func() error, error)) func(*scene) error {
	return func(s *scene) error {
		server, err := s.startServer(kind)
		if err != nil {
			return err
		}
		return s.restore(server.URL(), func() (func() error, error) { return how(server) })
	}
}

// restoreFile copies an old SQLite file over the new one.
func restoreFile(s *scene) error {
	path := filepath.Join(s.dir, "ids.db")
	return s.restore(path, func() (func() error, error) {
		old, err := os.ReadFile(path)
		return func() error {
			// The last command to close the file empties its log, which the killed processes left.
			if err := s.next(path, ordered); err != nil {
				return err
			}
			return os.WriteFile(path, old, 0o600)
		}, err
	})
}

// restore takes a store back to a backup while no process runs that could notice.
func (s *scene) restore(store string, take backUp) error {
	if err := s.open(store); err != nil {
		return err
	}
	restore, err := take()
	if err != nil {
		return err
	}
	s.spaces = append(s.spaces, newMember)
	if err := s.start(); err != nil {
		return err
	}
	time.Sleep(2 * time.Second)
	s.kill()
	if err := restore(); err != nil {
		return err
	}
	restored := time.Now()
	broken := s.recover()
	if err := s.start(); err != nil {
		return errors.Join(broken, err)
	}
	return errors.Join(broken, s.resume(restored))
}

// recover checks that snowflakes go on unaided, and that every counter refuses and
// names the command. Then it runs that command.
func (s *scene) recover() error {
	var broken []error
	for _, space := range s.spaces {
		err := s.next(s.store, space)
		if isCounter(space) {
			err = unless(refusal(err), "%s did not refuse and name firn recover: error = %v", space, err)
		}
		broken = append(broken, err)
	}
	broken = append(broken, s.awaitService(snowflakes, coarse))
	// More than the fleet can have reserved: each server fetches up to 20 minutes' use ahead.
	_, err := s.firn.run(s.store, "recover --skip 10000000")
	return errors.Join(append(broken, err)...)
}

// move takes a SQLite store to PostgreSQL, while the old store's processes go on
// beside the new one's.
func move(s *scene) error {
	server, err := s.startServer(testserver.Postgres)
	if err != nil {
		return err
	}
	old := filepath.Join(s.dir, "ids.db")
	if err := s.use(old); err != nil {
		return err
	}
	time.Sleep(2 * time.Second)
	began := time.Now()
	if _, err := s.firn.run(old, "move --to "+server.URL()); err != nil {
		return err
	}
	var broken []error
	for _, space := range s.spaces {
		err := s.next(old, space)
		broken = append(broken, unless(refusal(err), "%s in the old store did not say that it has moved: error = %v", space, err))
	}
	s.store, s.clients = server.URL(), nil // nobody waits for the old clients
	if err := s.start(); err != nil {
		return errors.Join(append(broken, err)...)
	}
	return errors.Join(append(broken, s.resume(began))...)
}
