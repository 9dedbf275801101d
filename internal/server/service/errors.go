package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/firnid/firn"
)

// A Kind is a class of errors that protocols answer alike.
type Kind int

// The kinds of error.
const (
	Failed          Kind = iota // anything else, such as a damaged record
	Invalid                     // the request is malformed, too large, or makes no sense for this space
	Unauthenticated             // the token is missing or unknown
	Forbidden                   // the token does not cover this
	NotFound                    // no such space
	Exhausted                   // the space has run out
	Rewound                     // the counter needs raising, or the store recovering
	Retired                     // the space was retired
	Moved                       // the store was moved; try a server that has the new one
	Busy                        // a limit is reached; try again later
	Unavailable                 // the store, a slot or the time cannot be had; try again, or another server
	kindCount
)

// String returns the kind's name in snake case.
func (k Kind) String() string {
	return [kindCount]string{"failed", "invalid", "unauthenticated", "forbidden", "not_found", "exhausted", "rewound", "retired", "moved", "busy", "unavailable"}[k]
}

type refusal struct {
	kind Kind
	error
}

func (r refusal) Unwrap() error { return r.error }

// KindOf classifies an error of this package. Its text is fit for the client.
func KindOf(err error) Kind {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.kind
	}
	switch {
	case errors.Is(err, firn.ErrRetired):
		return Retired
	case errors.Is(err, firn.ErrMoved):
		return Moved
	case errors.Is(err, firn.ErrNotFound):
		return NotFound
	case errors.Is(err, firn.ErrExhausted):
		return Exhausted
	case errors.Is(err, firn.ErrRewound):
		return Rewound
	case errors.Is(err, firn.ErrUnavailable), errors.Is(err, firn.ErrNoSlot), errors.Is(err, firn.ErrClosed), errors.Is(err, firn.ErrClock),
		errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return Unavailable
	}
	return Failed
}

// Refuse returns an error of a kind, and counts it. Adapters use it for what
// only they can find wrong.
func (s *Service) Refuse(kind Kind, format string, args ...any) error {
	return s.counted(Errorf(kind, format, args...))
}

// Errorf returns an error of a kind, without counting it.
func Errorf(kind Kind, format string, args ...any) error {
	return refusal{kind, fmt.Errorf(format, args...)}
}

// RefuseWait is Refuse as Busy, for a wait for room that ctx has ended.
func (s *Service) RefuseWait(ctx context.Context, format string, args ...any) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return errLeft
	}
	return s.Refuse(Busy, format, args...)
}

// errLeft is for a request that was cancelled, as when its client hung up. It says
// nothing about the store, and is not counted.
var errLeft = fmt.Errorf("the request ended while it waited: %w", context.Canceled)

func (s *Service) counted(err error) error {
	if errors.Is(err, context.Canceled) {
		return errLeft
	}
	if errors.Is(err, firn.ErrClock) {
		s.clockRefused.Store(true)
	}
	if err != nil {
		s.refusals[KindOf(err)].Add(1)
	}
	return err
}
