package service

import (
	"maps"
	"slices"
	"strings"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/usage"
)

// Usage is what this server has done with one space, or with all the members of one family.
type Usage = usage.Usage

// Usage reports on the spaces that this server has opened and the caller may
// use, sorted by name. It does not use the store.
func (s *Service) Usage(access *Access) []Usage {
	var byLabel map[string]Usage
	s.set.View(func(open, closing []*OpenSpace) { // so that no space is counted both as open and as closed
		byLabel = maps.Clone(s.closedCounts)
		for _, space := range open {
			byLabel[space.label] = byLabel[space.label].Plus(space.source)
		}
		for _, space := range closing {
			byLabel[space.label] = byLabel[space.label].PlusCounts(space.source.Status())
		}
	})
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
			u := Usage{}.Plus(space.source)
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
