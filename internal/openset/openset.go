// Package openset keeps spaces open by name, for the server and for a family in
// Go. It opens each at its first use, and closes those that are idle.
//
// Invariant: a name is never open twice. If it were, its numbers could fall, and
// its stock could not be given back.
package openset

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/firnid/firn/internal/core/errs"
)

// The defaults of the server and of a family.
const (
	DefaultLimit       = 20_000
	DefaultIdleTimeout = 10 * time.Minute
)

// Config tells a [Set] about its items. The last three may be nil.
type Config[T any] struct {
	IdleTimeout time.Duration
	// Issued counts an item's IDs. It is idle while the count stands still.
	Issued func(T) uint64
	Close  func(T) error
	// Warn gets the errors of closings that no caller waits for.
	Warn func(error)
	// Withdrawn is called as an item stops being open, with the set's lock held.
	Withdrawn func(T)

	// Closed is called once an item has closed, with the set's lock held.
	Closed func(T)
	// Stays reports whether an item stays open though it is idle.
	Stays func(T) bool
	// First reports whether an item is closed before others that are due with it.
	First func(T) bool
}

// A Set is open items by name. It is safe for concurrent use.
type Set[T any] struct {
	// Open maps a name to its T while that is open, and is read without a lock.
	// Only the set writes it.
	Open sync.Map

	config Config[T]
	ctx    context.Context // ends at Close
	stop   context.CancelFunc
	work   sync.WaitGroup

	mu       sync.Mutex
	openings map[string]*entry[T]
	open     map[string]*entry[T]
	closing  map[string]*entry[T]
}

// An entry is one opening of a name, and what came of it.
type entry[T any] struct {
	name           string
	item           T
	err            error
	opened, closed chan struct{}
	evicted        bool

	// These belong to isIdle.
	issued uint64
	usedAt time.Time
}

// New returns an empty set, which must be closed.
func New[T any](config Config[T]) *Set[T] {
	s := &Set[T]{config: config, openings: map[string]*entry[T]{}, open: map[string]*entry[T]{}, closing: map[string]*entry[T]{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.closeEvery(max(config.IdleTimeout/4, time.Millisecond), s.isIdle)
	return s
}

// An Opener opens an item. It runs apart from its callers, who may leave, so it
// must limit its own time. Its context ends when the set is closed.
//
// evict closes the item in the background, as soon as it has opened. Only an
// Opener of the same set may call it, so that Close waits for that closing.
type Opener[T any] func(ctx context.Context, evict func()) (T, error)

// Get returns the named item. If it is neither open nor being opened, Get calls
// open, once any predecessor has closed. After Close it fails with ErrClosed.
func (s *Set[T]) Get(ctx context.Context, name string, open Opener[T]) (item T, err error) {
	e := s.join(name, open)
	if e == nil {
		return item, errs.ErrClosed
	}
	select {
	case <-e.opened:
		return e.item, e.err
	case <-ctx.Done():
		return item, errs.Store("opening it", ctx.Err())
	}
}

func (s *Set[T]) join(name string, open Opener[T]) *entry[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.open[name] != nil:
		return s.open[name]
	case s.ctx.Err() != nil:
		return nil
	case s.openings[name] != nil:
		return s.openings[name]
	}
	e := &entry[T]{name: strings.Clone(name), opened: make(chan struct{}), closed: make(chan struct{})}
	s.openings[e.name] = e
	predecessor := s.closing[name]
	s.work.Go(func() {
		if predecessor != nil {
			<-predecessor.closed
		}
		e.item, e.err = open(s.ctx, func() { s.evict(e) })
		s.publish(e)
	})
	return e
}

func (s *Set[T]) publish(e *entry[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer close(e.opened)
	delete(s.openings, e.name)
	switch {
	case e.err == nil:
		e.usedAt = time.Now()
		s.open[e.name] = e
		s.Open.Store(e.name, e.item)
		s.closeIfEvicted(e)
	case s.ctx.Err() != nil:
		e.err = errs.ErrClosed
	}
}

// View calls see with the items that are open and those that are closing. Until
// it returns, none changes its state, and Config.Closed is not called.
func (s *Set[T]) View(see func(open, closing []T)) {
	items := func(entries map[string]*entry[T]) (all []T) {
		for _, e := range entries {
			all = append(all, e.item)
		}
		return all
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	see(items(s.open), items(s.closing))
}

// Retry passes on a call's error, unless it says that the item was closed: then
// it makes the call again on the item's successor.
func Retry[T any](err error, successor func() (T, error), call func(T) error) error {
	for errors.Is(err, errs.ErrClosed) {
		var item T
		if item, err = successor(); err != nil {
			break
		}
		err = call(item)
	}
	return err
}
