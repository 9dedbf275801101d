package service

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firnid/firn"
)

// retiredEvery is how often the service looks for open spaces that were retired.
const retiredEvery = 5 * time.Second

// closeEvery closes the open spaces that are due, at each interval, until the service is closed.
func (s *Service) closeEvery(interval time.Duration, due func(*OpenSpace) bool) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		s.warnUnclosed(s.closeSpaces(slices.DeleteFunc(s.spaces(), func(space *OpenSpace) bool { return !due(space) })))
	}
}

// isIdle notes a space's use, and reports whether it is a family's member that
// has issued nothing for the idle time-out. Other spaces stay open: an operator
// made each, and what they hold is what rides out an outage.
func (s *Service) isIdle(space *OpenSpace) bool {
	if issued := space.source.Status().Issued; issued != space.issued {
		space.issued, space.usedAt = issued, time.Now()
		return false
	}
	return space.isMember() && time.Since(space.usedAt) >= s.config.IdleTimeout
}

func isRetired(space *OpenSpace) bool { return errors.Is(space.source.Status().Err, firn.ErrRetired) }

func (s *Service) warnUnclosed(err error) {
	if err != nil {
		s.config.Logger.Warn("closing a space failed", "error", err)
	}
}

// closeSpaces closes several at a time. Once the store has failed, the rest are
// closed all at once, so that their time-outs do not add up.
func (s *Service) closeSpaces(spaces []*OpenSpace) error {
	var wg sync.WaitGroup
	var failed atomic.Bool
	errs, turns := make([]error, len(spaces)), make(chan struct{}, 32)
	for i, space := range spaces {
		paced := !failed.Load()
		if paced {
			turns <- struct{}{}
		}
		wg.Go(func() {
			if errs[i] = s.closeSpace(space); errors.Is(errs[i], firn.ErrUnavailable) {
				failed.Store(true)
			}
			if paced {
				<-turns
			}
		})
	}
	wg.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return errors.Is(err, firn.ErrRewound) }); i >= 0 {
		return errs[i] // the others mean only a gap
	}
	return cmp.Or(errs...)
}

// closeSpace closes a space, unless someone else has begun to.
func (s *Service) closeSpace(space *OpenSpace) error {
	s.mu.Lock()
	withdrawn := s.withdraw(space)
	s.mu.Unlock()
	if !withdrawn {
		return nil
	}
	return s.finishClosing(space)
}

// displace closes a space that has lost its place, or has it closed once it has
// opened. The caller holds the lock, and is counted in s.work.
func (s *Service) displace(space *OpenSpace) {
	space.displaced = true
	if s.withdraw(space) {
		s.work.Go(func() { s.warnUnclosed(s.finishClosing(space)) })
	}
}

// withdraw frees a space's place, and reports whether it was open. If so, the
// caller, who holds the lock, must go on to finishClosing.
func (s *Service) withdraw(space *OpenSpace) bool {
	if !s.open.CompareAndDelete(space.Definition.Name, space) {
		return false
	}
	s.places.release(&space.place)
	s.closing[space.Definition.Name] = space
	return true
}

// finishClosing closes a withdrawn space, and keeps its counts. Connections can draw
// from it until then, so they are final only afterwards.
func (s *Service) finishClosing(space *OpenSpace) error {
	defer close(space.closed)
	err := space.source.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.closing, space.Definition.Name)
	s.closedCounts[space.label] = s.closedCounts[space.label].PlusCounts(space.source.Status())
	return err
}
