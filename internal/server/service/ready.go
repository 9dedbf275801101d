package service

import (
	"context"
	"errors"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/core/record"
)

// Ready returns an error if this server cannot issue IDs: it is stopping, its
// store was moved, or it has nothing reserved and cannot reserve. The error
// names no space and no store.
func (s *Service) Ready(ctx context.Context) error {
	if s.draining.Load() {
		return errStopping
	}
	if err := unreadyIn(s.Era()); err != nil {
		return err
	}
	for _, space := range s.open.Range {
		if space.(*OpenSpace).source.Status().HoldLeft > 0 {
			return nil
		}
	}
	era, err := s.probe.recent(ctx, "", s.tryStore)
	switch {
	case errors.Is(err, errLeft):
		return err
	case err != nil:
		return errors.New("the store is unavailable or refuses writes, and nothing reserved is left")
	case era.State == firn.EraWaiting:
		return errors.New("the store has just failed over, and nothing reserved is left")
	}
	return unreadyIn(era)
}

// tryStore reads the era, and writes its record back as it is. That changes
// nothing, yet fails wherever a reservation would for want of rights or memory.
func (s *Service) tryStore(ctx context.Context) (firn.Era, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	era, err := firn.InspectEra(ctx, s.store)
	if err != nil || unreadyIn(era) != nil {
		return era, err
	}
	for s.Era().State == "" { // the watcher's first look writes the record, if the store needs one
		if err := await.Sleep(ctx, 10*time.Millisecond); err != nil {
			return era, err
		}
	}
	stored, err := s.store.Get(ctx, record.EraKey)
	if err != nil {
		return era, err
	}
	if stored == nil {
		stored = []byte("absent") // the swap cannot match, and is still an attempt to write
	}
	if err := s.store.CompareAndSwap(ctx, record.EraKey, stored, stored); !errors.Is(err, firn.ErrConflict) {
		return era, err
	}
	return era, nil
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
