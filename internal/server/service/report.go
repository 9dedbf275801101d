package service

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
)

// Usage is what this server has done with one space, or with all the members of
// one family. The counts never fall. A family has its worst member's HoldLeft,
// Left and Err.
type Usage struct {
	firn.Status
	Kind    firn.Kind
	Ordered bool      // an ordered counter holds nothing, so its HoldLeft is 0
	Open    int       // how many spaces it stands for that are open now
	Ends    time.Time // a snowflake's
}

func (u Usage) plusCounts(s firn.Status) Usage {
	u.Issued += s.Issued
	u.Waits += s.Waits
	u.StoreErrors += s.StoreErrors
	u.Rewinds += s.Rewinds
	u.ClockSteps += s.ClockSteps
	return u
}

func (u Usage) plus(sp *OpenSpace) Usage {
	s := sp.source.Status()
	u = u.plusCounts(s)
	if u.Open++; u.Open == 1 {
		u.HoldLeft, u.Left = s.HoldLeft, s.Left
	}
	u.HoldLeft, u.Left, u.Stock = min(u.HoldLeft, s.HoldLeft), min(u.Left, s.Left), u.Stock+s.Stock
	if s.Err != nil {
		u.Err = s.Err
	}
	switch d := sp.Definition; {
	case d.Kind() == firn.KindSnowflake:
		u.Kind, u.Slots, u.Lead, u.Ends = firn.KindSnowflake, s.Slots, s.Lead, d.Layout.End()
	case d.Name == sp.label:
		u.Kind = firn.KindCounter
	}
	u.Ordered = sp.Definition.Counter.Ordered
	return u
}

// Usage reports on the spaces that this server has opened and the caller may
// use, sorted by name. It does not use the store.
func (s *Service) Usage(access *Access) []Usage {
	s.mu.Lock() // so that no space is counted both as open and as closed
	byLabel := maps.Clone(s.closedCounts)
	for _, space := range s.spaces() {
		byLabel[space.label] = byLabel[space.label].plus(space)
	}
	for _, space := range s.closing {
		byLabel[space.label] = byLabel[space.label].plusCounts(space.source.Status())
	}
	s.mu.Unlock()
	var all []Usage
	for label, u := range byLabel {
		if u.Space = label; spacename.IsFamily(label) {
			u.Kind = firn.KindFamily
		}
		if u.Kind != "" && access.Allows(label) { // a retired space has none
			all = append(all, u)
		}
	}
	slices.SortFunc(all, func(a, b Usage) int { return strings.Compare(a.Space, b.Space) })
	return all
}

// MemberUsage reports one by one on the open spaces that [Service.Usage] counts under
// a family, if the caller may use them and wants them. They are sorted by name, and
// their counts start at their opening. It does not use the store.
func (s *Service) MemberUsage(access *Access, wanted func(name, family string) bool) (all []Usage) {
	for _, space := range s.spaces() {
		if name := space.Definition.Name; space.isMember() && access.Allows(name) && wanted(name, space.label) {
			u := Usage{Kind: firn.KindCounter}.plus(space)
			u.Space = name
			all = append(all, u)
		}
	}
	slices.SortFunc(all, func(a, b Usage) int { return strings.Compare(a.Space, b.Space) })
	return all
}

// Connections returns how many connections are open.
func (s *Service) Connections() int64 { return s.connections.inUse() }

// Refusals returns how many requests have failed, for every kind.
func (s *Service) Refusals() map[Kind]uint64 {
	counts := map[Kind]uint64{}
	for kind := range kindCount {
		counts[kind] = s.refusals[kind].Load()
	}
	return counts
}
