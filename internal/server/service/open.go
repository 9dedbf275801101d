package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/spaces"
)

// maxOpenings bounds the openings in progress, and so the memory that names take
// while the store is slow to answer.
const maxOpenings = 4096

var errOpenings = refusal{Busy, fmt.Errorf("the server is waiting for the store about %d other spaces: try again", maxOpenings)}

// failureLife is how long the failure to open an existing space is repeated to
// later callers without another try.
const failureLife = 250 * time.Millisecond

// Space returns the named space, and opens it if need be. The result stays
// usable, so a connection can keep it. The name is not retained.
func (s *Service) Space(ctx context.Context, access *Access, name string) (*OpenSpace, error) {
	if space, ok := s.set.Open.Load(name); ok && access.Allows(name) {
		return space.(*OpenSpace), nil
	}
	if err := s.admit(access, name); err != nil {
		return nil, err
	}
	space, err := s.await(ctx, access.token, strings.Clone(name))
	return space, s.counted(err)
}

// admit checks a name, and the caller's right to it, before the store hears of it.
func (s *Service) admit(access *Access, name string) error {
	if err := firn.CheckName(name); err != nil {
		return s.Refuse(Invalid, "space %.140q: %w", strings.Clone(name), err)
	}
	if access == nil {
		return s.Refuse(Unauthenticated, "this server needs a token")
	}
	if !access.Allows(name) {
		return s.Refuse(Forbidden, "the token does not cover space %q", strings.Clone(name))
	}
	return nil
}

// await opens a space in a token's name, or joins another's opening of it.
func (s *Service) await(ctx context.Context, token tokenID, name string) (*OpenSpace, error) {
	if space, ok := s.set.Open.Load(name); ok {
		return space.(*OpenSpace), nil // a connection that kept a closed space comes here for every ID
	}
	for {
		space, err := s.openings.get(ctx, name, func() (*OpenSpace, time.Duration, error) {
			space, err := s.set.Get(context.Background(), name, func(ctx context.Context, evict func()) (*OpenSpace, error) {
				return s.openFor(ctx, token, name, evict)
			})
			switch {
			case errors.Is(err, firn.ErrClosed):
				return nil, 0, errStopping
			case err == nil || errors.Is(err, firn.ErrNotFound):
				return space, 0, err
			case KindOf(err) == Busy:
				return nil, 0, overShare{token, err}
			}
			return nil, failureLife, err
		})
		if over, ok := errors.AsType[overShare](err); !ok || over.token == token {
			return space, err
		}
	}
}

// An overShare is a refusal that holds for one token only.
type overShare struct {
	token tokenID
	error
}

func (o overShare) Unwrap() error { return o.error }

func (s *Service) openFor(ctx context.Context, token tokenID, name string, evict func()) (*OpenSpace, error) {
	if !s.places.offers(token, spacename.Families(name)) {
		return nil, s.noPlace()
	}
	// A little over the default short hold, which is how long a crashed server's slot stays taken.
	ctx, cancel := context.WithTimeout(ctx, MaxWait+2*time.Second)
	defer cancel()
	attempt := &portion{token: token, size: 1, evict: cancel}
	if !s.attempts.take(attempt, 0) {
		return nil, errOpenings
	}
	defer s.attempts.release(attempt)
	space, err := s.findAndOpen(ctx, token, name, evict)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		err = errOpenings
	}
	return space, err
}

var errStopping = refusal{Unavailable, errors.New("the server is stopping")}

func (s *Service) findAndOpen(ctx context.Context, token tokenID, name string, evict func()) (*OpenSpace, error) {
	found, err := s.directory.find(ctx, name)
	if err != nil {
		return nil, err
	}
	family, err := spaces.FamilyOf(ctx, s.store, found.Space)
	if err != nil {
		return nil, err
	}
	space := &OpenSpace{Definition: found.Space, label: cmp.Or(family, name), service: s}
	space.place = portion{token: token, family: family, size: 1, evict: evict}
	if !s.places.take(&space.place, 0) {
		return nil, s.noPlace()
	}
	if space.source, err = found.Open(ctx, firn.Options{MinHold: s.config.MinHold, MaxHold: s.config.MaxHold, Logger: s.config.Logger}); err != nil {
		s.places.release(&space.place)
		return nil, err
	}
	return space, nil
}

func (s *Service) noPlace() error {
	return refusal{Busy, fmt.Errorf("the server has its limit of %d open spaces: wait for unused ones to close, or raise --max-spaces", s.config.MaxSpaces)}
}
