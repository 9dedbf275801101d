package testkit

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/firnid/firn"
)

// An Op is a method of a store, or a set of them.
type Op uint32

// The methods, and the usual sets.
const (
	Get Op = 1 << iota
	List
	Swap

	None  Op = 0
	Reads    = Get | List
	All      = Reads | Swap
)

// A Call is one call of a store.
type Call struct {
	Op       Op
	Key      string // for List, the prefix
	Old, New []byte // for Swap
}

// ErrDown is the error of the calls that [Store.Fail] names.
var ErrDown = errors.New("down")

// A Store passes calls on to Inner. It counts them, and lets a test step in
// before each. It is safe for concurrent use.
type Store struct {
	Inner         firn.Store
	Reads, Writes atomic.Int64 // calls begun, whatever came of them

	failing atomic.Uint32
	hook    atomic.Pointer[func(Call) error]
}

// Wrap returns a store that behaves as inner does, until it is told otherwise.
func Wrap(inner firn.Store) *Store { return &Store{Inner: inner} }

// Fail makes these methods, and no others, return [ErrDown].
func (s *Store) Fail(ops Op) { s.failing.Store(uint32(ops)) }

// Before runs hook at the start of each call of these methods, in place of any
// earlier hook. The hook may block. If it returns an error, so does the call,
// without reaching Inner.
func (s *Store) Before(ops Op, hook func(Call) error) {
	filtered := func(call Call) error {
		if call.Op&ops == 0 {
			return nil
		}
		return hook(call)
	}
	s.hook.Store(&filtered)
}

// Delay returns a hook that makes each call take d longer.
func Delay(d time.Duration) func(Call) error {
	return func(Call) error {
		time.Sleep(d)
		return nil
	}
}

func (s *Store) admit(count *atomic.Int64, call Call) error {
	count.Add(1)
	if hook := s.hook.Load(); hook != nil {
		if err := (*hook)(call); err != nil {
			return err
		}
	}
	if call.Op&Op(s.failing.Load()) != 0 {
		return ErrDown
	}
	return nil
}

// Get implements [firn.Store].
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	if err := s.admit(&s.Reads, Call{Op: Get, Key: key}); err != nil {
		return nil, err
	}
	return s.Inner.Get(ctx, key)
}

// List implements [firn.Store].
func (s *Store) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	if err := s.admit(&s.Reads, Call{Op: List, Key: prefix}); err != nil {
		return nil, err
	}
	return s.Inner.List(ctx, prefix)
}

// CompareAndSwap implements [firn.Store].
func (s *Store) CompareAndSwap(ctx context.Context, key string, old, new []byte) error {
	if err := s.admit(&s.Writes, Call{Swap, key, old, new}); err != nil {
		return err
	}
	return s.Inner.CompareAndSwap(ctx, key, old, new)
}
