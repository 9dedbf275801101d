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

// failureLife is how long the failure to open an existing space is repeated to
// later callers without another try.
const failureLife = 250 * time.Millisecond

// Space returns the named space, and opens it if need be. The result stays
// usable, so a connection can keep it. The name is not retained.
func (s *Service) Space(ctx context.Context, access *Access, name string) (*OpenSpace, error) {
	if space, ok := s.open.Load(name); ok && access.Allows(name) {
		return space.(*OpenSpace), nil
	}
	if err := s.admit(access, name); err != nil {
		return nil, err
	}
	space, err := s.await(ctx, strings.Clone(name))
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

func (s *Service) await(ctx context.Context, name string) (*OpenSpace, error) {
	if space, ok := s.open.Load(name); ok {
		return space.(*OpenSpace), nil // a connection that kept a closed space comes here for every ID
	}
	return s.openings.get(ctx, name, func() (*OpenSpace, time.Duration, error) {
		if space, err := s.begin(name); space != nil || err != nil {
			return space, 0, err
		}
		defer s.work.Done()
		// A little over the short hold, which is how long a crashed server's slot stays taken.
		ctx, cancel := context.WithTimeout(s.ctx, MaxWait+2*time.Second)
		defer cancel()
		space, err := s.findAndOpen(ctx, name)
		switch {
		case err == nil:
			s.publish(space)
		case !errors.Is(err, firn.ErrNotFound):
			return nil, failureLife, err
		}
		return space, 0, err
	})
}

// begin returns what can be said without the store: the space, if it has opened
// meanwhile, or a refusal. With neither, the caller goes on, and must call s.work.Done.
func (s *Service) begin(name string) (*OpenSpace, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if space, ok := s.open.Load(name); ok {
		return space.(*OpenSpace), nil
	}
	if s.ctx.Err() != nil {
		return nil, refusal{Unavailable, errors.New("the server is stopping")}
	}
	if _, err := s.displaced(name); err != nil {
		return nil, err
	}
	s.work.Add(1)
	return nil, nil
}

// publish lets callers find a space that has opened.
func (s *Service) publish(space *OpenSpace) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open.Store(space.Definition.Name, space)
	if space.isMember() {
		if s.members[space.label] == nil {
			s.members[space.label] = map[*OpenSpace]bool{}
		}
		s.members[space.label][space] = true
	}
}

func (s *Service) findAndOpen(ctx context.Context, name string) (*OpenSpace, error) {
	// Were a name open twice, its numbers could fall, and its stock could not be given back.
	s.mu.Lock()
	predecessor := s.closing[name]
	s.mu.Unlock()
	if predecessor != nil {
		<-predecessor.closed
	}
	found, err := s.directory.find(ctx, name)
	if err != nil {
		return nil, err
	}
	family, err := spaces.FamilyOf(ctx, s.store, found.Space)
	if err != nil {
		return nil, err
	}
	space := &OpenSpace{Definition: found.Space, label: cmp.Or(family, name), service: s, closed: make(chan struct{}), usedAt: time.Now()}
	if err := s.takePlace(name); err != nil {
		return nil, err
	}
	if space.source, err = found.Open(ctx, firn.Options{Logger: s.config.Logger}); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.count--
		return nil, err
	}
	return space, nil
}

// takePlace counts one more open space, and closes another if that is needed.
func (s *Service) takePlace(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	other, err := s.displaced(name)
	if err != nil {
		return err
	}
	if other != nil && s.withdraw(other) {
		s.work.Go(func() { s.warnUnclosed(s.finishClosing(other)) })
	}
	s.count++
	return nil
}

// displaced returns the space that would have to close for name to open, which
// below the limit is none. Clients choose members' names, so the family with the
// most open gives way, and cannot shut other spaces out. The caller holds the lock.
func (s *Service) displaced(name string) (*OpenSpace, error) {
	if s.count < s.config.MaxSpaces {
		return nil, nil
	}
	var largest map[*OpenSpace]bool
	for _, members := range s.members {
		if len(members) > len(largest) {
			largest = members
		}
	}
	own := 0
	for _, family := range spacename.Families(name) {
		if members, is := s.members[family]; is {
			own = len(members)
			break
		}
	}
	if len(largest) > own+1 {
		for space := range largest {
			return space, nil
		}
	}
	return nil, refusal{Busy, fmt.Errorf("the server has its limit of %d open spaces: wait for unused ones to close, or raise --max-spaces", s.config.MaxSpaces)}
}
