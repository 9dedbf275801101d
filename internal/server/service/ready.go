package service

import (
	"context"
	"errors"
	"time"

	"github.com/firnid/firn"
)

// Ready returns an error only if this server cannot issue IDs: it is stopping,
// its store was moved, or it has nothing reserved and cannot reserve. The error
// names no space and no store.
func (s *Service) Ready(ctx context.Context) error {
	if s.draining.Load() {
		return errors.New("the server is stopping")
	}
	if err := unreadyIn(s.Era()); err != nil {
		return err
	}
	errStore := errors.New("the store is unavailable, and nothing reserved is left")
	failing := false
	for _, space := range s.open.Range {
		status := space.(*OpenSpace).source.Status()
		if status.HoldLeft > 0 {
			return nil
		}
		failing = failing || errors.Is(status.Err, firn.ErrUnavailable)
	}
	if failing {
		return errStore
	}
	era, err := s.probe.recent(ctx, "", func(ctx context.Context) (firn.Era, error) {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		return firn.InspectEra(ctx, s.store)
	})
	if errors.Is(err, firn.ErrUnavailable) {
		return errStore
	}
	return unreadyIn(era) // just after the start, the watcher has not read it yet
}

func unreadyIn(era firn.Era) error {
	switch era.State {
	case firn.EraMoved:
		return errors.New("the store was moved: restart the server on the new one")
	case firn.EraFilling:
		return errors.New(`a move to this store is unfinished: let "firn move" end, or run it again`)
	default:
		return nil
	}
}
