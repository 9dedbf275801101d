package service

import (
	"errors"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/openset"
)

// retiredEvery is how often the service looks for open spaces that were retired.
const retiredEvery = 5 * time.Second

// newSet returns the set of open spaces, which closes them when they are due.
func (s *Service) newSet() *openset.Set[*OpenSpace] {
	set := openset.New(openset.Config[*OpenSpace]{
		IdleTimeout: s.config.IdleTimeout,
		Issued:      func(space *OpenSpace) uint64 { return space.source.Status().Issued },
		Close:       func(space *OpenSpace) error { return space.source.Close() },
		Warn:        func(err error) { s.config.Logger.Warn("closing a space failed", "error", err) },
		Withdrawn:   func(space *OpenSpace) { s.places.release(&space.place) },
		// Connections can draw from a space until it has closed, so its counts are final only then.
		Closed: func(space *OpenSpace) {
			s.closedCounts[space.label] = s.closedCounts[space.label].PlusCounts(space.source.Status())
		},
		// An operator made each space that is no member, and what it holds is what rides out an outage.
		Stays: func(space *OpenSpace) bool { return !space.isMember() },
		// Slots are scarce, and thousands of counters may outlast a supervisor's patience.
		First: func(space *OpenSpace) bool { return space.Definition.Kind() != firn.KindCounter },
	})
	set.CloseEvery(retiredEvery, func(space *OpenSpace) bool { return errors.Is(space.source.Status().Err, firn.ErrRetired) })
	return set
}
