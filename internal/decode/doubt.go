package decode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firnid/firn"
)

const (
	day = 24 * time.Hour
	// maxAhead is as far as a raised floor can put an ID ahead of the clock.
	maxAhead = day
)

// earliestIn returns the first plausible time of a layout. Too small a number
// lands just after the epoch: any 53-bit ID within 25 days of a 63-bit layout's.
// A layout of the user's own may have been in use from its first moment.
func earliestIn(layout firn.Layout) time.Time {
	switch {
	case !slices.ContainsFunc(namedLayouts(), func(n named) bool { return n.layout == layout }):
		return layout.Epoch()
	case layout.Epoch().Year() < 2000:
		return time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	case layout.Bits() > 53:
		return layout.Epoch().Add(30 * day)
	}
	return layout.Epoch().Add(day)
}

func within(t, earliest, now time.Time) bool {
	return !t.Before(earliest) && !t.After(now.Add(maxAhead))
}

// Plausible reports whether an ID is likely to have been issued at r's time.
func (d *Decoder) Plausible(r Reading, now time.Time) bool {
	if r.Kind != Integer {
		return within(r.Time, time.Time{}, now)
	}
	return within(r.Time, d.earliest, now)
}

// Doubt says why r is not [Decoder.Plausible], and which layouts give a likely date.
func (d *Decoder) Doubt(r Reading, now time.Time) string {
	date, why := r.Time.In(d.zone).Format(time.DateOnly), "in the future"
	if r.Kind != Integer {
		return fmt.Sprintf("%s has the date %s, which is %s", r.Text, date, why)
	}
	if r.Time.Before(d.earliest) {
		why = "unlikely so soon after its epoch"
	}
	return fmt.Sprintf("layout %s gives ID %d the date %s, which is %s: %s", d.layout, r.ID, date, why, suggest(r.ID, now))
}

// suggest lists the named layouts under which id has a plausible date, the likeliest first.
func suggest(id firn.ID, now time.Time) string {
	likely := slices.DeleteFunc(slices.Clone(namedLayouts()), func(n named) bool { return !n.fits(id, now) })
	if len(likely) == 0 {
		return "no named layout gives a likely date, so it may be masked, a counter's or of another layout"
	}
	slices.SortStableFunc(likely, func(a, b named) int { return cmp.Compare(b.chance(id, now), a.chance(id, now)) })
	hints := make([]string, len(likely))
	for i, n := range likely {
		hints[i] = fmt.Sprintf("%s (%s)", n.name, n.layout.Time(id).Format(time.DateOnly))
	}
	return "these layouts give a likely date, the likeliest first: " + strings.Join(hints, ", ")
}

// A named is a layout that has a name.
type named struct {
	name   string
	layout firn.Layout
}

var namedLayouts = sync.OnceValue(func() (all []named) {
	for _, name := range firn.LayoutNames() {
		all = append(all, named{name, firn.MustParseLayout(name)})
	}
	return all
})

func (n named) fits(id firn.ID, now time.Time) bool {
	return id <= n.layout.Max() && within(n.layout.Time(id), earliestIn(n.layout), now)
}

// chance estimates, up to a factor that all layouts share, how likely it is that
// someone has this very ID from this layout. It assumes that people mostly decode
// recent IDs, of the large services or of firn's defaults, and that a field is as
// often a small count as any number at all.
func (n named) chance(id firn.ID, now time.Time) float64 {
	const year = 365 * day
	age := float64(now.Unix()-n.layout.Time(id).Unix()) + year.Seconds()
	chance := n.layout.Tick().Seconds() / age
	for _, f := range n.layout.Fields()[1:] {
		value := float64(f.Of(id))
		chance *= (1/(float64(f.Max())+1) + 1/((value+1)*(value+2))) / 2
	}
	switch n.name {
	case "snowflake", "twitter", "js53", "discord", "instagram", "mastodon", "unix":
		chance *= 256
	}
	return chance
}
