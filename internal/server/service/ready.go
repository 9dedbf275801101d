package service

import (
	"context"
	"errors"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/spaces"
)

// Ready returns an error only if this server cannot issue IDs: it is stopping,
// or it has nothing reserved and cannot reserve. The error names no space.
func (s *Service) Ready(ctx context.Context) error {
	if s.draining.Load() {
		return errors.New("the server is stopping")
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
