package sqlitestore

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/firnid/firn/internal/await"
)

const (
	// closePatience is how long Close waits to mark the file as closed.
	closePatience = time.Second

	// recentFor is how long the check after one write also serves before the next.
	// It is less than a restore takes.
	recentFor = 500 * time.Microsecond

	// auditLargeEvery is how often an open store reads all of a large file that has changed.
	auditLargeEvery = time.Minute
)

// A sighting is what the ledger said, in a file that has one.
type sighting struct {
	entry
	at time.Time
}

// A history names the line of writes in a file, and gives it a new name when the
// file shows that it has lost some:
//
//  1. The witness has counted more writes than the file, or this store has. A write
//     that waited for a restore's lock may have brought the file level with the witness.
//  2. The file's pages are of different ages.
//  3. The file was not closed after its latest write, and has neither its log nor
//     its witness. So that it shows this, the first write after any process has
//     closed it is folded into the file before it is acknowledged.
type history struct {
	path    string
	file    fs.FileInfo
	wrote   atomic.Bool   // this store has made a write
	writing atomic.Int32  // how many it is making
	checks  atomic.Uint64 // how many have begun
	recent  atomic.Pointer[sighting]

	turn      chan struct{} // holds a token while the fields below are in use
	ledger    *ledger       // nil once closed
	latest    entry
	latestIs  uint64    // the number of the check that read latest
	since     entry     // what the ledger said before this store's latest writes
	made      int64     // how many of those it has counted
	foldedFor int64     // the value of closed that the file is known to be past, or -1
	audited   time.Time // the file's time of modification at the last audit
	auditedAt time.Time // when that was, or when the file was found sealed
	sound     bool      // the file is large, and passed a last check in close
	bare      bool      // the file had no log at open, and has not been checked yet
}

func openHistory(ctx context.Context, db *sql.DB, path string, file fs.FileInfo, hadLog, intact bool) (*history, error) {
	h := &history{path: path, file: file, turn: make(chan struct{}, 1), foldedFor: -1, bare: !hadLog}
	if intact {
		h.auditedAt = time.Now()
	}
	err := whileLocked(ctx, func(ctx context.Context) (err error) {
		h.ledger, err = openLedger(ctx, db)
		return err
	})
	if err != nil {
		return nil, err
	}
	if _, err := h.audit(ctx); err != nil {
		_ = h.ledger.close()
		return nil, err
	}
	return h, nil
}

// audit returns the history's name. It reads every record if the file has changed.
func (h *history) audit(ctx context.Context) (name string, err error) {
	err = h.do(ctx, func(ctx context.Context) error {
		info, err := os.Stat(h.path)
		if err != nil {
			return err
		}
		due := !info.ModTime().Equal(h.audited) && (info.Size() < largeFile || time.Since(h.auditedAt) > auditLargeEvery)
		if err := h.check(ctx, due); err != nil {
			return err
		}
		if name = h.latest.name; due {
			h.audited, h.auditedAt = info.ModTime(), time.Now()
		}
		return nil
	})
	return name, err
}

// beforeWrite returns the ledger's entry, once the ledger and the witness exist.
func (h *history) beforeWrite(ctx context.Context) (e entry, err error) {
	if last := h.recent.Load(); last != nil && time.Since(last.at) < recentFor {
		return last.entry, nil
	}
	err = h.do(ctx, func(ctx context.Context) error {
		err := h.check(ctx, false)
		if err == nil && !h.latest.exists {
			err = cmp.Or(h.ledger.install(ctx), h.check(ctx, false))
		}
		e = h.latest
		return err
	})
	return e, err
}

// afterWrite returns the history's name, once the witness has every write so far.
func (h *history) afterWrite(ctx context.Context, before entry) (name string, err error) {
	h.wrote.Store(true)
	begun, counted := h.checks.Load(), false
	err = h.do(ctx, func(ctx context.Context) error {
		if !counted { // The step may be repeated.
			if before != h.since {
				h.since, h.made = before, 0
			}
			h.made, counted = h.made+1, true
		}
		// A check that began after this call did will do, so writes that share a commit share one.
		if h.latestIs <= begun || h.latest.writes < h.since.writes+h.made {
			if err := h.check(ctx, false); err != nil {
				return err
			}
		}
		name = h.latest.name
		return nil
	})
	return name, err
}

// check reads the ledger, renames the history if it must, and updates the witness.
func (h *history) check(ctx context.Context, audit bool) error {
	number, wrote := h.checks.Add(1), h.wrote.Load()
	witness, err := readWitness(h.path)
	if err != nil {
		return err
	}
	e, err := h.ledger.read(ctx, audit)
	if err == nil && !audit && e.writes == witness && h.overwritten(ctx) {
		e, err = h.ledger.read(ctx, true)
	}
	if err != nil {
		return err
	}
	least := witness
	if e.name == h.since.name {
		least = max(least, h.since.writes+h.made)
	}
	if least > e.writes || e.mixed || h.lostLog(e) {
		if e, err = h.rename(ctx, e, least); err != nil {
			return err
		}
	}
	if e.exists && e.writes > witness {
		if err := writeWitness(h.path, e.writes); err != nil {
			return err
		}
	}
	if wrote && e.writes != e.closed && h.foldedFor != e.closed {
		// A reader in the way must not stop writes. The next check tries again.
		if folded, err := h.ledger.fold(ctx); err != nil {
			return err
		} else if folded {
			h.foldedFor = e.closed
		}
	}
	seal(h.path, h.file)
	h.latest, h.latestIs, h.bare = e, number, false
	if e.exists {
		h.recent.Store(&sighting{e, time.Now()})
	}
	return nil
}

// overwritten reports whether a large file has changed since it was sealed, though
// no write of this store is under way. If no other store has written either, then
// something else has changed it, and it must not be sealed again unread.
func (h *history) overwritten(ctx context.Context) bool {
	return h.writing.Load() == 0 && isLarge(h.path) && !sealed(ctx, h.path, true) && h.writing.Load() == 0
}

// lostLog is rule 3. It looks for the witness after e was read, since a process
// makes the witness before it writes.
func (h *history) lostLog(e entry) bool {
	if !h.bare || e.writes == e.closed {
		return false
	}
	_, err := os.Lstat(h.path + witnessSuffix)
	return err != nil
}

func (h *history) rename(ctx context.Context, e entry, witness int64) (entry, error) {
	if !e.exists {
		if err := h.ledger.install(ctx); err != nil {
			return e, err
		}
	}
	if err := h.ledger.rename(ctx, e.name, witness); err != nil {
		return e, err
	}
	h.foldedFor = -1
	return h.ledger.read(ctx, false)
}

// close marks the file as closed if it can. The mark matters only once the file is
// parted from its witness, and then its absence errs on the safe side.
func (h *history) close() error {
	h.turn <- struct{}{}
	defer func() { <-h.turn }()
	if h.ledger == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	h.sound = isLarge(h.path) && whileLocked(ctx, func(ctx context.Context) error { return h.check(ctx, false) }) == nil
	if h.latest.writes != h.latest.closed {
		_ = whileLocked(ctx, h.ledger.markClosed)
	}
	err := h.ledger.close()
	h.ledger = nil
	return err
}

// do runs step in its turn, and repeats it while the database is locked.
func (h *history) do(ctx context.Context, step func(context.Context) error) error {
	return whileLocked(ctx, func(uninterrupted context.Context) error {
		select {
		case h.turn <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		defer func() { <-h.turn }()
		if h.ledger == nil {
			return errClosed
		}
		return step(uninterrupted)
	})
}

// whileLocked repeats step while the database is locked. It never interrupts one.
func whileLocked(ctx context.Context, step func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for refusals := 0; ; refusals++ {
		if err := step(context.WithoutCancel(ctx)); !locked(err) {
			return err
		}
		if err := await.Unlocked(ctx, refusals); err != nil {
			return fmt.Errorf("%w while waiting for a lock on the database: end the transaction that holds it, or resume or end its process", err)
		}
	}
}
