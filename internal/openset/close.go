package openset

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firnid/firn/internal/core/errs"
)

// closedAtOnce is how many items are closed at a time, while the store works.
const closedAtOnce = 32

// Close ends the openings in progress, and closes every item.
func (s *Set[T]) Close() error {
	s.mu.Lock()
	s.stop() // under the lock, so that no opening starts after it
	s.mu.Unlock()
	s.work.Wait()
	return s.CloseIf(func(T) bool { return true })
}

// CloseIf closes the open items that are due.
func (s *Set[T]) CloseIf(due func(T) bool) error {
	return s.closeDue(func(e *entry[T]) bool { return due(e.item) })
}

// CloseEvery calls CloseIf at each interval, until the set is closed.
func (s *Set[T]) CloseEvery(interval time.Duration, due func(T) bool) {
	s.closeEvery(interval, func(e *entry[T]) bool { return due(e.item) })
}

func (s *Set[T]) closeEvery(interval time.Duration, due func(*entry[T]) bool) {
	s.work.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-s.ctx.Done():
				return
			case <-ticker.C:
				s.warn(s.closeDue(due))
			}
		}
	})
}

// isIdle notes an item's use, and reports whether it has had none for the time-out.
func (s *Set[T]) isIdle(e *entry[T]) bool {
	if s.config.Stays != nil && s.config.Stays(e.item) {
		return false
	}
	if issued := s.config.Issued(e.item); issued != e.issued {
		e.issued, e.usedAt = issued, time.Now()
		return false
	}
	return time.Since(e.usedAt) >= s.config.IdleTimeout
}

func (s *Set[T]) warn(err error) {
	if err != nil {
		s.config.Warn(err)
	}
}

func (s *Set[T]) closeDue(due func(*entry[T]) bool) error {
	s.mu.Lock()
	open := slices.Collect(maps.Values(s.open))
	s.mu.Unlock()
	var first, rest []*entry[T]
	for _, e := range open {
		switch {
		case !due(e):
		case s.config.First != nil && s.config.First(e.item):
			first = append(first, e)
		default:
			rest = append(rest, e)
		}
	}
	return s.closeAll(append(first, rest...))
}

// closeAll closes several at a time. Once the store has failed, the rest are
// closed all at once, so that their time-outs do not add up.
func (s *Set[T]) closeAll(entries []*entry[T]) error {
	var wg sync.WaitGroup
	var failed atomic.Bool
	results, turns := make([]error, len(entries)), make(chan struct{}, closedAtOnce)
	for i, e := range entries {
		paced := !failed.Load()
		if paced {
			turns <- struct{}{}
		}
		wg.Go(func() {
			results[i] = s.closeOne(e)
			if errors.Is(results[i], errs.ErrUnavailable) {
				failed.Store(true)
			}
			if paced {
				<-turns
			}
		})
	}
	wg.Wait()
	if i := slices.IndexFunc(results, func(err error) bool { return errors.Is(err, errs.ErrRewound) }); i >= 0 {
		return results[i] // the others mean only a gap
	}
	return cmp.Or(results...)
}

// closeOne closes an item, unless someone else has begun to.
func (s *Set[T]) closeOne(e *entry[T]) error {
	s.mu.Lock()
	withdrawn := s.withdraw(e)
	s.mu.Unlock()
	if !withdrawn {
		return nil
	}
	return s.finishClosing(e)
}

func (s *Set[T]) evict(e *entry[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e.evicted = true
	s.closeIfEvicted(e)
}

// closeIfEvicted needs the lock, and a caller that is counted in s.work.
func (s *Set[T]) closeIfEvicted(e *entry[T]) {
	if e.evicted && s.withdraw(e) {
		s.work.Go(func() { s.warn(s.finishClosing(e)) })
	}
}

// withdraw reports whether an item was open. If so, the caller, who holds the
// lock, must go on to finishClosing.
func (s *Set[T]) withdraw(e *entry[T]) bool {
	if s.open[e.name] != e {
		return false
	}
	delete(s.open, e.name)
	s.Open.Delete(e.name)
	s.closing[e.name] = e
	s.config.Withdrawn(e.item)
	return true
}

func (s *Set[T]) finishClosing(e *entry[T]) error {
	defer close(e.closed)
	err := s.config.Close(e.item)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.closing, e.name)
	if s.config.Closed != nil {
		s.config.Closed(e.item)
	}
	return err
}
