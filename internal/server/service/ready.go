package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/core/record"
)

// Ready returns an error if this server cannot issue IDs: it is stopping, its
// store was moved, its clock stops its snowflakes, or it has nothing reserved and
// cannot reserve. The error names no space and no store.
func (s *Service) Ready(ctx context.Context) error {
	if s.draining.Load() {
		return errStopping
	}
	if err := cmp.Or(unreadyIn(s.Era()), s.checkClock()); err != nil {
		return err
	}
	for _, space := range s.set.Open.Range {
		if space.(*OpenSpace).source.Status().HoldLeft > 0 {
			return nil
		}
	}
	found, err := s.probe.recent(ctx, "", s.tryStore)
	switch {
	case errors.Is(err, errLeft):
		return err
	case err != nil:
		return errors.New("the store is unavailable or refuses writes, and nothing reserved is left")
	case found.State == firn.EraWaiting:
		return errors.New("the store has just failed over, and nothing reserved is left")
	}
	return cmp.Or(unreadyIn(found), s.checkClock()) // just after the start, the watcher had not looked yet
}

// checkClock fails while this host's clock allows no snowflakes, unless the server
// is used for counters alone. It does not use the store.
func (s *Service) checkClock() error {
	watcher := s.Watcher()
	defer watcher.Leave()
	view := watcher.Latest()
	if view == nil {
		return nil
	}
	if _, err := view.CheckClock(time.Now()); err == nil {
		return nil
	}
	open := s.spaces()
	isSnowflake := func(space *OpenSpace) bool { return space.Definition.Kind() == firn.KindSnowflake }
	if len(open) > 0 && !slices.ContainsFunc(open, isSnowflake) && !s.clockRefused.Load() {
		return nil
	}
	return errors.New("this host's clock is over a minute ahead of the store's: set right the one that is wrong")
}

// TryStore fails if the store would refuse a reservation. It asks about once a second.
func (s *Service) TryStore(ctx context.Context) error {
	_, err := s.probe.recent(ctx, "", s.tryStore)
	return err
}

// tryStore reads the era, and writes its record back as it is. That changes
// nothing, yet fails wherever a reservation would for want of rights or memory.
func (s *Service) tryStore(ctx context.Context) (firn.Era, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	found, err := firn.InspectEra(ctx, s.store)
	if err != nil || unreadyIn(found) != nil {
		return found, err
	}
	for s.Era().State == "" { // the watcher's first look writes the record, if the store needs one
		if err := await.Sleep(ctx, 10*time.Millisecond); err != nil {
			return found, err
		}
	}
	stored, err := s.store.Get(ctx, record.EraKey)
	if err != nil {
		return found, err
	}
	if stored == nil {
		stored = []byte("absent") // the swap cannot match, and is still an attempt to write
	}
	if err := s.store.CompareAndSwap(ctx, record.EraKey, stored, stored); !errors.Is(err, firn.ErrConflict) {
		return found, err
	}
	return found, nil
}

func unreadyIn(found firn.Era) error {
	switch found.State {
	case firn.EraMoved:
		return errors.New("the store was moved: restart the server on the new one")
	case firn.EraFilling:
		return errors.New(`a move to this store is unfinished: let "firn move" end, or run it again`)
	default:
		return nil
	}
}
