package service

import (
	"context"
	"errors"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/spaces"
)

// Ready returns an error only if this server cannot issue IDs: it is stopping,
// its store was moved, or it has nothing reserved and cannot reserve. The error
// names no space and no store.
func (s *Service) Ready(ctx context.Context) error {
	if s.draining.Load() {
		return errors.New("the server is stopping")
	}
	switch s.Era().State {
	case firn.EraMoved:
		return errors.New("the store was moved: restart the server on the new one")
	case firn.EraFilling:
		return errors.New(`a move to this store is unfinished: let "firn move" end, or run it again`)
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
	_, err := s.probe.recent(ctx, "", func(ctx context.Context) (struct{}, error) {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		_, err := spaces.Lookup(ctx, s.store, spaces.Default)
		return struct{}{}, err
	})
	if errors.Is(err, firn.ErrUnavailable) {
		return errStore
	}
	return nil
}
