package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/firnid/firn"
)

// maxReads bounds the keys of one [shared]'s plain reads, and so the memory that
// names take while the store is slow to answer.
const maxReads = 4096

// A shared lets all who ask the store the same question share one answer, so
// that no number of callers can flood it. The zero value is ready for use.
type shared[T any] struct {
	mu      sync.Mutex
	answers map[string]*answer[T] // awaited, or still good
}

type answer[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// A question asks the store, and says how long its answer stays good. It runs
// apart from its callers, who may leave, so it must limit its own time.
type question[T any] func() (value T, life time.Duration, err error)

// get returns the answer under key. If none is good or on its way, it calls ask.
func (s *shared[T]) get(ctx context.Context, key string, ask question[T]) (value T, err error) {
	a := s.join(key, ask)
	select {
	case <-a.done:
		return a.value, a.err
	case <-ctx.Done():
		return value, gaveUp(ctx)
	}
}

// recent is get for a plain read, whose answer is good for a second, or for ten
// times as long as it took.
func (s *shared[T]) recent(ctx context.Context, key string, read func(context.Context) (T, error)) (value T, err error) {
	if s.full(key) {
		return value, refusal{Busy, fmt.Errorf("the server is waiting for the store about %d other spaces: try again", maxReads)}
	}
	return s.get(ctx, key, func() (T, time.Duration, error) {
		ctx, cancel := context.WithTimeout(context.Background(), MaxWait)
		defer cancel()
		start := time.Now()
		value, err := read(ctx)
		if err != nil {
			return value, time.Second, err
		}
		return value, max(time.Second, 10*time.Since(start)), nil
	})
}

func (s *shared[T]) full(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.answers[key] == nil && len(s.answers) >= maxReads
}

func (s *shared[T]) join(key string, ask question[T]) *answer[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.answers[key]; a != nil {
		return a
	}
	if s.answers == nil {
		s.answers = map[string]*answer[T]{}
	}
	a := &answer[T]{done: make(chan struct{})}
	s.answers[key] = a
	go func() {
		defer close(a.done)
		var life time.Duration
		a.value, life, a.err = ask()
		if life > 0 {
			time.AfterFunc(life, func() { s.forget(key) })
		} else {
			s.forget(key)
		}
	}()
	return a
}

func (s *shared[T]) forget(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.answers, key)
}

// gaveUp is the error of a caller whose context ended while it waited for the store.
func gaveUp(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return errLeft
	}
	return fmt.Errorf("%w: %w", firn.ErrUnavailable, ctx.Err())
}
