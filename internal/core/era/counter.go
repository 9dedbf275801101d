package era

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
)

// This file is what eras mean for a counter. Its invariants, while limits are in force:
//
//  1. The mark never passes the limit.
//  2. The limit is a reach that has aged in this era, or a slack above where the
//     counter stood when it was created, raised or healed.
//
// So whichever record survives a short failover, no number at or above its reach
// was issued, except a slack for each earlier era whose healing was lost too.

const (
	// lostMemberTime is how long after a failover a family's member that has no
	// record is taken for one whose record was lost. It covers a member for each day.
	lostMemberTime = 24 * time.Hour

	// lostCounterTime is the same for a counter that is created by name, as a
	// program or a deploy script does each time that it starts.
	lostCounterTime = time.Hour

	// growth times what was reserved in the latest ageing time goes into the reach.
	// A reach becomes the limit within two ageing times, so a steady load never meets it.
	growth = 3
)

func recentFailovers(e record.Era, now int64) int64 {
	if now-e.LastFailover > lostMemberTime.Milliseconds() {
		return 0
	}
	return e.RecentFailovers
}

// NewCounter returns the record of a counter or family that is created now. In
// doubt, or soon after a loss, it may be one that the store has lost. Then its
// stamp makes it refuse or skip like the rest.
func (v *View) NewCounter(name string, def record.Counter) record.Record {
	e, stamp, now := v.Era, v.Era.Stamp, v.earliest()
	if now-e.LastFailover < lostCounterTime.Milliseconds() {
		stamp.Failovers -= e.RecentFailovers
	}
	if inDoubt(e) {
		stamp.Number = e.Doubt - 1
	} else if now-e.LastRecovery < lostCounterTime.Milliseconds() {
		stamp.Number, stamp.Skipped = e.Doubt-1, e.SkippedBefore
	}
	return record.NewCounter(def, stamp, e.Secret, name)
}

// Member returns the record that a family's member starts with, given one with
// its family's stamp. It skips what a recovery skipped and, soon after a
// failover, the slack.
func (v *View) Member(r record.Record) record.Record {
	if r.Begins != 0 {
		r.Stamp, r.Begins = v.periodStamp(r), 0
	} else {
		r.Stamp.Failovers = v.Era.Failovers - recentFailovers(v.Era, v.earliest())
	}
	return v.Heal(r)
}

// PeriodLead is the furthest ahead that a dated counter opens its next period.
const PeriodLead = 30 * time.Minute

// periodStamp returns the stamp of a period that has no record. It may have been
// lost in any era since it could first be opened, and in none before.
func (v *View) periodStamp(r record.Record) record.Stamp {
	const wrongClocks = 90 * time.Minute
	e, stamp, first := v.Era, r.Stamp, r.Begins-(PeriodLead+wrongClocks).Milliseconds()
	if before := slices.IndexFunc(append(slices.Clone(e.Floors), first), func(ms int64) bool { return ms >= first }); before > 0 {
		stamp.Failovers = max(stamp.Failovers, e.Failovers-int64(len(e.Floors)-before))
	}
	if !inDoubt(e) && e.LastRecovery+v.storeBehind() < first {
		stamp.Number, stamp.Skipped = max(stamp.Number, e.Number), max(stamp.Skipped, e.Skipped)
	}
	return stamp
}

// CreateMember stores a family's member that [record.FindSpace] found unused, unless another has.
func (v *View) CreateMember(ctx context.Context, name string, found record.Record) (record.Entry, error) {
	e, member := record.Entry{Store: v, Key: record.SpaceKey(name), Known: true}, v.Member(found)
	if err := cmp.Or(v.CheckStamp(ctx, member), v.Refusal(member)); err != nil {
		return e, err
	}
	err := e.EnsureSpace(ctx, member, record.Record.CheckCounter)
	return e, err
}

// Refusal returns why a healed counter may not reserve, or nil.
func (v *View) Refusal(r record.Record) error {
	if r.Stamp.Number < v.Era.Doubt {
		return v.Doubt()
	}
	return nil
}

// CheckStamp fails if r was written in a later era than v.
func (v *View) CheckStamp(ctx context.Context, r record.Record) error {
	if !v.behind(r.Stamp) {
		return nil
	}
	if err := v.Recheck(ctx); err != nil {
		return err
	}
	return fmt.Errorf("%w: the counter has seen later eras than the store's own record: raise it above the highest number in use", errs.ErrRewound)
}

func (v *View) behind(s record.Stamp) bool {
	return s.Number > v.Era.Number || s.Failovers > v.Era.Failovers || s.Skipped > v.Era.Skipped
}

// Heal moves a counter past whatever it may have issued in writes that were lost
// since its stamp. A counter that has to refuse is left as it is.
func (v *View) Heal(r record.Record) record.Record {
	if !r.Counter.Exists() || v.behind(r.Stamp) || v.Refusal(r) != nil {
		return r
	}
	return v.skip(r)
}

// skip is [View.Heal] for any counter whose stamp is not after the era's.
func (v *View) skip(r record.Record) record.Record {
	missed, doubted := uint64(v.Era.Failovers-r.Stamp.Failovers), r.Stamp.Number < v.Era.Doubt
	size, slack := r.Counter.Size(), r.Counter.SlackOrDefault()
	if missed > 0 {
		lost := missed - 1 // healings, each of which gave a slack of room
		if doubted {
			lost++
		}
		r.Mark = sum(size, marginOf(r).Reach, product(lost, slack))
	}
	if doubted {
		r.Mark, r.Rewound = sum(size, max(r.Mark, r.Margin.Reach), v.Era.Skipped-r.Stamp.Skipped), false
	}
	if missed > 0 || doubted {
		// The owner goes, or its give-back would undo the skip. So do the sightings,
		// since what aged on another server says nothing of this one's replicas.
		r.Owner, r.Margin, r.Floor = record.Owner{}, record.Margin{}, int64(r.Mark)
	}
	r.Stamp = v.Era.Stamp
	return r
}

// marginOf returns r's margin. A record without one has a slack of room.
func marginOf(r record.Record) record.Margin {
	if r.Margin != (record.Margin{}) {
		return r.Margin
	}
	reach := sum(r.Counter.Size(), r.Mark, r.Counter.SlackOrDefault())
	return record.Margin{Reach: reach, Limit: reach}
}

// Prepare returns a counter's stored record as a write should find it: healed,
// with the limit lifted to any reach that has aged, and the reach sighted. It
// must be called after the record was read.
func (v *View) Prepare(r record.Record) record.Record {
	r = v.Heal(r)
	if !r.Counter.Exists() || r.Stamp != v.Era.Stamp {
		return r
	}
	if !v.Limited() {
		r.Margin = record.Margin{}
		return r
	}
	m, earliest, latest := marginOf(r), v.earliest(), v.latest()
	aged := func(s *record.Sighting) bool {
		if s.At > latest+freshFor.Milliseconds() {
			s.At = latest // the store's clock went back
		}
		return earliest-s.At >= Ageing.Milliseconds()
	}
	if aged(&m.Newest) {
		m.Limit = max(m.Limit, m.Newest.Reach)
	}
	if m.Newest.Reach != m.Reach {
		m.Newest = record.Sighting{Reach: m.Reach, Mark: r.Mark, At: latest}
	}
	if aged(&m.Oldest) {
		m.Limit, m.Oldest = max(m.Limit, m.Oldest.Reach), m.Newest
	}
	r.Margin = m
	return r
}

// Want raises a prepared record's reach, so that the positions up to end can be
// reserved once it has aged. It returns the highest that the mark may be now.
func (v *View) Want(r *record.Record, end uint64) (limit uint64) {
	size := r.Counter.Size()
	if !v.Limited() {
		return size
	}
	m := &r.Margin
	recent := r.Mark - min(m.Oldest.Mark, r.Mark)
	m.Reach = max(m.Reach, sum(size, end, r.Counter.SlackOrDefault(), product(growth, recent)))
	return m.Limit
}

// ErrLimit is why a call waits that does not fit under the limit.
func ErrLimit(def record.Counter) error {
	return errs.Like(errs.ErrUnavailable, fmt.Sprintf("more numbers are wanted at once than a failover could safely lose: they will be ready within five minutes; "+
		"to avoid such waits, create counters with a --slack above this one's %d, or set lossless_failover=true if replication is synchronous", def.SlackOrDefault()))
}

// sum adds terms, and stops at most.
func sum(most uint64, terms ...uint64) (total uint64) {
	for _, term := range terms {
		total += min(term, most-total)
	}
	return total
}

// product multiplies, and stops at the largest uint64.
func product(a, b uint64) uint64 {
	if high, low := bits.Mul64(a, b); high == 0 {
		return low
	}
	return 1<<64 - 1
}

// Raise applies lift to a space, on an operator's word that nothing above the
// result was issued. So it ends a counter's refusal. It writes even if nothing
// rises, and clears the owner, so that no give-back can lower the mark again.
func (v *View) Raise(ctx context.Context, name string, lift func(*record.Record) error) error {
	found, err := record.FindSpace(ctx, v, name)
	if err != nil {
		return err
	}
	e := record.Entry{Store: v, Key: record.SpaceKey(name), Seen: found.Snapshot, Known: found.Exists()}
	return record.Retry(ctx, func() error {
		return e.Update(ctx, func(space record.Record) (record.Record, error) {
			if !space.Exists() && !found.Exists() {
				space = v.Member(found.Record)
			} else if err := space.CheckSpace(e.Key); err != nil {
				return space, err
			}
			if err := v.CheckStamp(ctx, space); err != nil && !errors.Is(err, errs.ErrRewound) {
				return space, err
			}
			// The operator speaks of this doubt, and not of earlier losses that it has yet to skip.
			owes := space.Stamp.Failovers < v.Era.Failovers || space.Stamp.Skipped < v.Era.Skipped
			if owes && space.Counter.Exists() && !v.behind(space.Stamp) {
				space = v.skip(space)
			}
			space = v.Heal(space)
			space.Owner, space.Rewound = record.Owner{}, false
			before := space
			if err := lift(&space); err != nil {
				return space, err
			}
			if space.Counter.Exists() && (space.Mark > before.Mark || space.Stamp != v.Era.Stamp) {
				room := marginOf(record.Record{Mark: space.Mark, Counter: space.Counter})
				space.Margin = raised(before.Margin, room)
			}
			if space.Counter.Exists() {
				space.Floor = int64(space.Mark)
			}
			space.Stamp = v.Era.Stamp
			return space, nil
		})
	})
}

// raised returns m with at least the given room. A zero margin has it already.
func raised(m, room record.Margin) record.Margin {
	if m != (record.Margin{}) {
		m.Reach, m.Limit = max(m.Reach, room.Reach), max(m.Limit, room.Limit)
		m.Oldest, m.Newest = record.Sighting{}, record.Sighting{} // a raise is not use
	}
	return m
}
