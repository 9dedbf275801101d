package gate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/storewire"
)

// A span is one key, or all the keys with a prefix.
type span struct {
	start string
	whole bool // one key
}

// spans returns the keys that the token covers, in order and with no key twice.
func (v *visit) spans() (spans []span) {
	if v.ownsAll() {
		return []span{{}}
	}
	for _, pattern := range v.access.Patterns() {
		name, wild := strings.CutSuffix(pattern, "*")
		for _, under := range []string{record.SlotPrefix(name), record.SpaceKey(record.PeriodName(name, ""))} {
			if wild {
				under = strings.TrimSuffix(under, "/")
			}
			spans = append(spans, span{start: under})
		}
		spans = append(spans, span{record.SpaceKey(name), !wild}, span{record.OwnNotes + name, !wild}, span{record.TroubleNotes + name, !wild})
	}
	all := slices.Clone(spans)
	spans = slices.DeleteFunc(spans, func(s span) bool {
		return slices.ContainsFunc(all, func(wider span) bool { return wider != s && !wider.whole && strings.HasPrefix(s.start, wider.start) })
	})
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return slices.Compact(spans)
}

// page reads only the token's spans, so its cost says nothing of other spaces either.
// It leaves out the era's record, which is the server's own.
func (v *visit) page(ctx context.Context) (map[string][]byte, error) {
	if v.Limit < 1 || v.Limit > storewire.MostRecords || max(len(v.Prefix), len(v.After)) > longestKey+1 {
		return nil, service.Errorf(service.Invalid, "a page has 1 to %d records, and its prefix and start have up to %d bytes", storewire.MostRecords, longestKey)
	}
	records, pager := map[string][]byte{}, record.Pager{Store: v.store}
	for _, s := range v.spans() {
		if !s.whole && strings.HasPrefix(v.Prefix, s.start) {
			s.start = v.Prefix
		}
		if !strings.HasPrefix(s.start, v.Prefix) || len(records) == v.Limit {
			continue
		}
		limit := v.Limit - len(records) + 1
		if s.whole {
			limit = 1 // it sorts before all that start with it
		}
		pairs, err := pager.Page(ctx, s.start, v.After, limit)
		if err != nil {
			return nil, err
		}
		for _, p := range pairs {
			if (!s.whole || p.Key == s.start) && p.Key != record.EraKey && len(records) < v.Limit {
				records[p.Key] = p.Value
			}
		}
	}
	return records, nil
}
