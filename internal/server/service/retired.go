package service

import (
	"errors"
	"time"

	"github.com/firnid/firn"
)

// retiredEvery is how often the service looks for open spaces that were retired.
const retiredEvery = 5 * time.Second

// closeRetiredSpaces closes the spaces that have found themselves retired, until
// the service is closed. It does not use the store.
func (s *Service) closeRetiredSpaces() {
	ticker := time.NewTicker(retiredEvery)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		var retired []*OpenSpace
		for _, space := range s.spaces() {
			if errors.Is(space.source.Status().Err, firn.ErrRetired) {
				retired = append(retired, space)
			}
		}
		s.warnUnclosed(s.closeSpaces(retired))
	}
}
