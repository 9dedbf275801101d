// Package slots does a snowflake's store work. A [Holder] claims, renews and
// releases a generator's slots, and [ReservePast] takes slots' past for a backfill.
package slots

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/issuer"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/refill"
)

// surveyInterval is how often a holder looks at its whole pool. The hold grows
// only at those times.
const surveyInterval = 30 * time.Second

// Config is what a [Holder] is made from.
type Config struct {
	Policy
	Eras  *era.Watcher
	Space string
	// Floor returns the space's own floor as a position, or 0, and its stamp.
	Floor func(context.Context, *era.View) (uint64, record.Stamp, error)
	Log   *slog.Logger
	Seed  uint64
}

// A Holder keeps an issuer supplied with lanes. Its fields belong to its loop.
type Holder struct {
	Config
	issuer *issuer.Issuer
	loop   *refill.Loop
	random *rand.Rand

	era   *era.View // in which the held slots are good; also the store to use
	floor uint64    // the lowest position that a claim may use in that era

	held      []*heldSlot // oldest first; all but the first are extras, claimed under load
	hold      time.Duration
	born      time.Duration // when the first slot was claimed
	surveyAt  time.Duration
	unchanged unchangedSince
	contested bool // whether the latest claim met a conflict
	lastRound issuer.Instant

	future atomic.Pointer[[]int64]
}

// A heldSlot is one claimed slot.
type heldSlot struct {
	record.Reservation
	number  int64
	lane    *issuer.Lane // nil until the claim is acknowledged, and once the slot is lost
	renewAt time.Duration
	settler era.Settler
	capped  bool // whether it is reserved, but none of it may be used yet
}

func (s *heldSlot) lost() bool { return s.lane == nil }

// errTaken says that a slot's record is another generator's.
var errTaken = errors.New("another generator has taken the slot")

// errCapped says that a slot is too far ahead of the clock to be used before its mark has settled.
var errCapped = errs.Like(errs.ErrUnavailable, "the next IDs are further ahead of the clock than a failover could safely lose: they will be ready within three minutes; "+
	"to avoid such waits, set lossless_failover=true if replication is synchronous")

// Open sets up an issuer, claims its first slot, and starts the loop.
func Open(ctx context.Context, view *era.View, iss *issuer.Issuer, clock issuer.Clock, config Config) (*Holder, error) {
	h := &Holder{Config: config, era: view, issuer: iss, loop: refill.NewLoop(), random: rand.New(rand.NewPCG(config.Seed, 1)), hold: config.MinHold, unchanged: unchangedSince{}}
	iss.Init(clock, issuer.Config{Space: h.Space, Layout: h.Layout, Lead: h.Lead, MaxLanes: h.MaxSlots, Seed: h.Seed, Kick: h.loop.Kick})
	if err := view.NoteHold(ctx, h.MaxHold, h.MaxLead); err != nil {
		return nil, err
	}
	for forSlot := new(refill.Wait); len(h.held) == 0; {
		var wait time.Duration
		err := h.follow(ctx)
		if err == nil {
			wait, err = h.claimFirst(ctx)
		}
		if err != nil && wait == 0 {
			return nil, err
		}
		if err != nil && !forSlot.Pause(ctx, nil, wait, err) {
			return nil, refill.GaveUp(ctx, err)
		}
	}
	h.lastRound = iss.Now()
	h.born = h.lastRound.Mono
	h.surveyAt = h.born + surveyInterval/3
	h.loop.Start(h.nextRound(), h.round)
	return h, nil
}

// Kick asks for a round soon.
func (h *Holder) Kick() { h.loop.Kick() }

// round does whatever is due, and returns how long to rest.
func (h *Holder) round(ctx context.Context) (wait time.Duration, err error) {
	h.logLeap(h.issuer.Now())
	if err = h.follow(ctx); err == nil {
		wait, err = h.work(ctx)
	}
	h.issuer.NoteRound(err, h.Log)
	return cmp.Or(wait, time.Second), err
}

func (h *Holder) work(ctx context.Context) (time.Duration, error) {
	if err := h.checkClock(h.issuer.Now()); err != nil {
		return 0, err
	}
	err := h.renew(ctx)
	if len(h.held) == 0 {
		wait, err := h.claimFirst(ctx)
		if err != nil {
			return wait, err
		}
		return h.nextRound(), nil
	}
	if err == nil {
		err = cmp.Or(h.survey(ctx), h.adjustWidth(ctx))
	}
	if err == nil && h.held[0].capped {
		err = errCapped
	}
	return h.nextRound(), err
}

// follow takes up the store's current era.
//
// Invariant: in a new era a slot is kept only if its record is our latest write,
// and its mark is at or above the floor. Otherwise the old server may have given
// what follows the mark to another. It is then dropped without a write, since
// the record may be another's by now.
func (h *Holder) follow(ctx context.Context) error {
	view, err := h.Eras.Current(ctx)
	if err != nil {
		return err
	}
	if view.Follows(h.era) {
		if _, err := h.readFloor(ctx, view); err != nil {
			return err
		}
		err := await.Each(h.held, func(s *heldSlot) error {
			s.Store = view
			s.settler.Unsettle(s.Acked.Mark)
			err := s.Load(ctx)
			if err == nil && (!s.Owns(s.Seen.Record) || s.Acked.Mark < h.floor) {
				h.drop(s)
			}
			return err
		})
		h.held = slices.DeleteFunc(h.held, (*heldSlot).lost)
		if err != nil {
			return err
		}
	}
	h.era = view
	for _, s := range h.held {
		s.Store = view
	}
	return nil
}

// readFloor sets the floor, and returns the part of it that is the space's own.
func (h *Holder) readFloor(ctx context.Context, view *era.View) (raised uint64, err error) {
	raised, stamp, err := h.Floor(ctx, view)
	if err == nil {
		h.floor = view.SlotFloor(&h.Layout.Grid, raised, stamp)
	}
	return raised, err
}

// nextRound returns the time until a renewal is due.
func (h *Holder) nextRound() time.Duration {
	due := slices.MinFunc(h.held, func(a, b *heldSlot) int { return cmp.Compare(a.renewAt, b.renewAt) }).renewAt
	return max(due-h.issuer.Now().Mono, time.Millisecond)
}

// holdOf returns how far ahead s is to be reserved.
func (h *Holder) holdOf(s *heldSlot) time.Duration {
	if len(h.held) > 0 && s == h.held[0] {
		return h.hold
	}
	return h.MinHold
}

// renew extends the slots that are due, and drops those that are lost.
func (h *Holder) renew(ctx context.Context) error {
	starved := h.issuer.TakeStarved()
	// Renewing a little early lets extras share a round.
	now := h.issuer.Now().Mono
	soon := now + renewalInterval(h.MinHold)/2
	due := slices.DeleteFunc(slices.Clone(h.held), func(s *heldSlot) bool {
		return s.capped && s.renewAt > now || !starved && s.renewAt > soon
	})
	err := await.Each(due, func(s *heldSlot) error { return h.renewOne(ctx, s) })
	h.held = slices.DeleteFunc(h.held, (*heldSlot).lost)
	return err
}

func (h *Holder) renewOne(ctx context.Context, s *heldSlot) error {
	usable, err := h.extend(ctx, s)
	switch {
	case err == nil:
		s.capped = !h.issuer.ExtendLane(s.lane, usable) && usable < s.Acked.Mark
		if s.capped {
			s.renewAt = min(s.renewAt, h.issuer.Now().Mono+time.Second)
		}
	case errors.Is(err, errs.ErrRetired):
		h.drop(s)
	case errors.Is(err, errTaken):
		h.Log.Warn("another generator has taken this one's slot; claiming anew", "slot", s.number)
		h.drop(s)
		return nil
	case errors.Is(err, record.ErrWentBack):
		h.noteRewind(s)
		return h.release(ctx, s)
	}
	return err
}

func (h *Holder) noteRewind(s *heldSlot) {
	h.Log.Error("the store went back, so IDs may have been repeated: was a backup restored, or did a replica take over?", "slot", s.number)
	h.issuer.NoteRewind()
}

// extend reserves s for its hold, and returns the end of what may be used. Its invariants:
//
//  1. It writes even if the mark stays where it is, because an unchanged record
//     tells others that its holder is gone.
//  2. An unused slot's since is where its claim starts. What lies below is left
//     for backfills.
func (h *Holder) extend(ctx context.Context, s *heldSlot) (usable uint64, err error) {
	hold, now := h.holdOf(s), h.issuer.Now()
	if err := h.checkClock(now); err != nil {
		return 0, err
	}
	mark := h.issuer.WantedMark(s.lane, s.Start, now, hold)
	err = s.Reserve(ctx, func(stored record.Record, continues bool) (record.Record, error) {
		if !continues {
			return stored, errTaken
		}
		slot := record.Slot{Since: stored.Since, Backfill: stored.Backfill, HoldMillis: hold.Milliseconds()}
		if stored.Mark == 0 {
			slot.Since = s.Start
		}
		return record.Record{Mark: mark, Slot: slot}, nil
	})
	done := h.issuer.Now().Mono
	s.renewAt = now.Mono + renewalAfter(hold, done-now.Mono, h.Eras.Followers())
	if err != nil {
		s.renewAt = done + renewalInterval(min(hold, defaultMinHold))
		return 0, err
	}
	return s.settler.Usable(h.era, &h.Layout.Grid, era.Write{Mark: s.Acked.Mark, Floor: h.floor, Millis: now.Millis, Sent: now.Mono, Acked: done}), nil
}

// survey looks at the whole pool, when that is due.
func (h *Holder) survey(ctx context.Context) error {
	if h.issuer.Now().Mono < h.surveyAt {
		return nil
	}
	v, err := h.viewPool(ctx)
	if err != nil {
		return err
	}
	if err := cmp.Or(h.takeBackFuture(ctx, v), h.adjustHold(ctx, v), h.releaseAbandoned(ctx, v)); err != nil {
		return err
	}
	h.logFuture(v)
	h.surveyAt = v.now.Mono + surveyInterval
	return nil
}

// adjustHold lets the hold grow with the generator's age, unless the pool is
// crowded: most programs end without closing, and their successors need slots.
func (h *Holder) adjustHold(ctx context.Context, v poolView) error {
	hold := max(h.hold, h.holdAt(v.now.Mono-h.born, h.Eras.Followers()))
	if room := v.room(); room < 0 {
		hold = h.MinHold
		if err := cmp.Or(h.shorten(ctx), h.narrow(ctx, len(h.held)+int(room))); err != nil {
			return err
		}
	}
	if hold != h.hold {
		h.hold, h.held[0].renewAt = hold, v.now.Mono
	}
	return nil
}

// shorten gives back what the first slot has reserved beyond the short hold.
// Left there, it would put a successor's IDs minutes ahead of the clock.
func (h *Holder) shorten(ctx context.Context) error {
	if h.hold == h.MinHold {
		return nil
	}
	s := h.held[0]
	return h.giveBack(ctx, s, h.issuer.TrimLane(s.lane, h.MinHold), false)
}

// drop stops issuing from s, and returns its first unused position.
func (h *Holder) drop(s *heldSlot) uint64 {
	unused := h.issuer.DropLane(s.lane)
	s.lane = nil
	return unused
}

// release stops issuing from s, and gives back what is left of it. If nothing
// was issued, that is all: the start came from a clock that may be wrong.
func (h *Holder) release(ctx context.Context, s *heldSlot) error {
	unused := h.drop(s)
	if unused == s.Start {
		unused = s.Base
	}
	return h.giveBack(ctx, s, unused, true)
}

func (h *Holder) giveBack(ctx context.Context, s *heldSlot, unused uint64, released bool) error {
	s.settler.Unsettle(unused)
	err := s.GiveBack(ctx, unused, released)
	if errors.Is(err, record.ErrWentBack) {
		h.noteRewind(s)
		return s.GiveBack(ctx, unused, released)
	}
	return err
}

func (h *Holder) releaseAll(ctx context.Context, slots []*heldSlot) error {
	return await.Each(slots, func(s *heldSlot) error { return h.release(ctx, s) })
}

// Close ends the loop and gives the slots back.
func (h *Holder) Close() error {
	return h.loop.Close(func(ctx context.Context) error {
		if h.Eras.Latest().Follows(h.era) {
			return nil // the slots may no longer be ours
		}
		return h.releaseAll(ctx, h.held)
	})
}
