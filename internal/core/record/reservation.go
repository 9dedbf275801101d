package record

import (
	"context"
	"errors"
	"slices"

	"github.com/firnid/firn/internal/core/errs"
)

// A Reservation is how slots and counters alike come to own IDs. Whoever moves
// a record's mark from a to b owns the positions [a, b). Nothing in it expires
// or reads a clock.
//
// Writes form a series while nobody else moves the mark between them. The
// invariants are:
//
//  1. Each of our writes has a new random owner token, and every other writer who
//     moves the mark replaces it. So a record with the token of our last
//     acknowledged write, or of an attempt since, shows that all of [Base, mark)
//     is ours. A clone of this process does not know our next token, and we part.
//  2. Only positions below the acknowledged mark are issued.
//  3. A mark falls only in GiveBack, within the series that the record shows.
//     So a mark below one acknowledged to us shows that the store went back.
type Reservation struct {
	Entry
	Base  uint64 // the mark that the series builds on
	Start uint64 // a slot's: the first position that the claim may use
	Acked Record // our last acknowledged write

	// Prepare, if not nil, is applied to each record read, before anything else.
	Prepare func(Record) (Record, error)

	owner  Owner
	tokens []string // of the last acknowledged write, and of the latest attempts since
	origin string   // the nonce of the record that the series builds on, until a write is acknowledged
}

// noOrigin is no record's nonce, not even an absent one's.
const noOrigin = "-"

// ErrWentBack says that a reservation has just found, and recorded, a rewind.
var ErrWentBack = errors.New("a mark is below one that the store had acknowledged")

// Begin starts a series on top of a record.
func (r *Reservation) Begin(on Record) {
	r.owner, r.tokens, r.origin, r.Base = newOwner(), nil, on.Nonce, on.Mark
}

// Begun reports whether there has been a series.
func (r *Reservation) Begun() bool { return r.owner != Owner{} }

// EndSeries makes the next write begin a new series, whatever is stored.
func (r *Reservation) EndSeries() { r.tokens, r.origin = nil, noOrigin }

// Owns reports whether we wrote stored's mark.
func (r *Reservation) Owns(stored Record) bool { return slices.Contains(r.tokens, stored.Owner.Token) }

// sign gives a record a new owner token.
func (r *Reservation) sign(next Record) Record {
	const mostTokens = 16 // forgetting one only ends the series
	r.owner.Token = RandomToken()
	next.Owner = r.owner
	if len(r.tokens) == mostTokens {
		r.tokens = slices.Delete(r.tokens, 1, 2)
	}
	r.tokens = append(r.tokens, next.Owner.Token)
	return next
}

// Reserve writes the record that plan makes of the stored one, with a mark no
// lower. It tells plan whether the write would continue our series. After it
// returns nil, [r.Base, r.Acked.Mark) is ours.
func (r *Reservation) Reserve(ctx context.Context, plan func(stored Record, continues bool) (Record, error)) error {
	return r.write(ctx, func(stored Record) (Record, error) {
		continues := r.Owns(stored) || r.Begun() && stored.Nonce == r.origin
		next, err := plan(stored, continues)
		if err != nil {
			return next, err
		}
		if !continues {
			r.Begin(stored)
		}
		next.Mark = max(next.Mark, stored.Mark)
		return next, nil
	})
}

// GiveBack lowers the mark to unused, the first position above all that we
// have issued, so that the next owner goes on from there. It does nothing if
// someone else has written since. The caller must have stopped issuing.
func (r *Reservation) GiveBack(ctx context.Context, unused uint64, released bool) error {
	errNotOurs := errors.New("not ours")
	unused = max(unused, r.Base)
	// Lower this first: the write may apply without being acknowledged.
	r.Acked.Mark = min(r.Acked.Mark, unused)
	err := Retry(ctx, func() error {
		return r.write(ctx, func(stored Record) (Record, error) {
			if !r.Owns(stored) {
				return stored, errNotOurs
			}
			if stored.Backfill != "" && unused == 0 {
				unused = r.Start // a backfill has taken what lies below
			}
			stored.Mark, stored.Released = min(stored.Mark, unused), released
			stored.Since = min(stored.Since, stored.Mark)
			return stored, nil
		})
	})
	if errors.Is(err, errNotOurs) || errors.Is(err, errs.ErrMoved) || errors.Is(err, errs.ErrRetired) {
		return nil
	}
	return err
}

// write updates the record, unless the store went back. Then it puts back the
// mark that we know of, to keep others off what we have issued, and returns
// ErrWentBack. That write is also the proof, since a read may merely be stale.
func (r *Reservation) write(ctx context.Context, change func(Record) (Record, error)) error {
	var wentBack bool
	var found uint64
	err := r.Update(ctx, func(stored Record) (next Record, err error) {
		if r.Prepare != nil {
			if stored, err = r.Prepare(stored); err != nil {
				return stored, err
			}
		}
		wentBack, found = stored.Mark < r.Acked.Mark, stored.Mark
		if wentBack {
			next = r.repair(stored)
		} else if next, err = change(stored); err != nil {
			return next, err
		}
		return r.sign(next), nil
	})
	if err != nil {
		return err
	}
	r.Acked = r.Seen.Record
	r.tokens, r.origin = append(r.tokens[:0], r.Acked.Owner.Token), noOrigin
	if wentBack {
		// What was stored may be another's, if we are a clone. Never give that back.
		r.Base = max(r.Base, found)
		return ErrWentBack
	}
	return nil
}

// repair returns our last record, to put in place of one that went back.
func (r *Reservation) repair(stored Record) Record {
	repaired := r.Acked
	repaired.Mark, repaired.Rewound, repaired.Margin = max(r.Acked.Mark, r.Base), true, Margin{}
	if stored.Exists() {
		repaired.Since, repaired.Stamp, repaired.Floor = min(repaired.Since, stored.Since), stored.Stamp, stored.Floor
	}
	return repaired
}
