package record

import (
	"context"
	"errors"
)

// A Reservation is how slots and counters alike come to own IDs. Whoever moves
// a record's mark from a to b owns the positions [a, b). Nothing in it expires
// or reads a clock.
//
// Writes form a series while nobody else moves the mark between them. The
// invariants are:
//
//  1. Each series has its own random owner, and every other writer who moves the
//     mark replaces the owner. So a record with our owner shows that all of
//     [Base, mark) is ours, whichever of our writes were acknowledged.
//  2. Only positions below the acknowledged mark are issued.
//  3. A mark falls only in GiveBack, within the series that the record shows.
//     So a mark below one acknowledged to us shows that the store went back.
type Reservation struct {
	Entry
	Base  uint64 // the mark that the series builds on
	Acked Record // our last acknowledged write

	owner  Owner
	origin string // the nonce of the record that the series builds on
}

// ErrWentBack says that a reservation has just found, and recorded, a rewind.
var ErrWentBack = errors.New("a mark is below one that the store had acknowledged")

// Begin starts a series on top of a record.
func (r *Reservation) Begin(on Record) { r.owner, r.origin, r.Base = newOwner(), on.Nonce, on.Mark }

// Begun reports whether there has been a series.
func (r *Reservation) Begun() bool { return r.owner.Token != "" }

// owns reports whether we wrote stored's mark.
func (r *Reservation) owns(stored Record) bool {
	return r.Begun() && stored.Owner.Token == r.owner.Token
}

// Reserve writes the record that plan makes of the stored one, with a mark no
// lower. It tells plan whether the write would continue our series. After it
// returns nil, [r.Base, r.Acked.Mark) is ours.
func (r *Reservation) Reserve(ctx context.Context, plan func(stored Record, continues bool) (Record, error)) error {
	return r.write(ctx, func(stored Record) (Record, error) {
		continues := r.owns(stored) || r.Begun() && stored.Nonce == r.origin
		next, err := plan(stored, continues)
		if err != nil {
			return next, err
		}
		if !continues {
			r.Begin(stored)
		}
		next.Owner, next.Mark = r.owner, max(next.Mark, stored.Mark)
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
			if !r.owns(stored) {
				return stored, errNotOurs
			}
			stored.Mark, stored.Released = min(stored.Mark, unused), released
			return stored, nil
		})
	})
	if errors.Is(err, errNotOurs) {
		return nil
	}
	return err
}

// write updates the record, unless the store went back. Then it puts back the
// mark that we know of, to keep others off what we have issued, and returns
// ErrWentBack. That write is also the proof, since a read may merely be stale.
func (r *Reservation) write(ctx context.Context, change func(Record) (Record, error)) error {
	var wentBack bool
	err := r.Update(ctx, func(stored Record) (Record, error) {
		wentBack = stored.Mark < r.Acked.Mark
		if !wentBack {
			return change(stored)
		}
		repaired := r.Acked
		repaired.Owner, repaired.Mark, repaired.Rewound = r.owner, max(r.Acked.Mark, r.Base), true
		if stored.Exists() {
			repaired.Since = min(repaired.Since, stored.Since)
		}
		return repaired, nil
	})
	if err != nil {
		return err
	}
	r.Acked = r.Seen.Record
	if wentBack {
		return ErrWentBack
	}
	return nil
}
