package sqlitestore

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"strings"

	"github.com/firnid/firn/internal/core/record"
)

// firstName names the history of every file until it is found to have gone back.
// As it is fixed, a file of format 1 has it without being written to.
const firstName = "original"

// eraFormat is the first format that has an era's record. Every later release reads it.
const eraFormat = 2

// ledgerSchema adds the ledger to a store. Triggers do the counting, so it is part
// of each write's own commit, whichever program writes.
const ledgerSchema = `
CREATE TABLE IF NOT EXISTS firn_ledger (name TEXT NOT NULL, writes INTEGER NOT NULL, base INTEGER NOT NULL, closed INTEGER NOT NULL);
INSERT INTO firn_ledger SELECT '` + firstName + `', 0, -(` + sumSwaps + `), 0 WHERE NOT EXISTS (SELECT 1 FROM firn_ledger);
CREATE TRIGGER IF NOT EXISTS firn_inserted AFTER INSERT ON firn_records BEGIN
	UPDATE firn_ledger SET writes = writes + 1;
END;
CREATE TRIGGER IF NOT EXISTS firn_updated AFTER UPDATE OF value ON firn_records BEGIN
	UPDATE firn_records SET swaps = swaps + 1 WHERE name = NEW.name;
	UPDATE firn_ledger SET writes = writes + 1;
END`

const sumSwaps = "SELECT coalesce(sum(swaps), 0) FROM firn_records"

// An entry is the ledger's one row.
type entry struct {
	exists bool   // false in a file of format 1
	name   string // of the history
	writes int64  // only ever rises
	closed int64  // what writes was when a process last closed the store

	// mixed says that writes is not base plus the records' own counts of swaps. Then
	// the pages are of different ages, as when a backup is copied under a newer log.
	mixed bool
}

// A ledger is a connection to the table that counts a store's writes. Its
// statements are short, and fail at once if the database is locked.
type ledger struct {
	conn *sql.Conn
	row  *sql.Stmt // prepared once the table exists
}

func openLedger(ctx context.Context, db *sql.DB) (*ledger, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	l := &ledger{conn: conn}
	if err := l.exec(ctx, "PRAGMA busy_timeout = 0; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON"); err != nil {
		conn.Close()
		return nil, err
	}
	return l, nil
}

func (l *ledger) exec(ctx context.Context, statement string, args ...any) error {
	_, err := l.conn.ExecContext(ctx, statement, args...)
	return err
}

// read returns the entry. Only an audit, which reads every record, finds it mixed.
func (l *ledger) read(ctx context.Context, audit bool) (entry, error) {
	e := entry{exists: true}
	var err error
	if l.row == nil {
		l.row, err = l.conn.PrepareContext(ctx, "SELECT name, writes, closed, CASE WHEN ? THEN writes - base != ("+sumSwaps+") ELSE 0 END FROM firn_ledger")
	}
	if err == nil && audit {
		err = l.exec(ctx, "PRAGMA shrink_memory") // Cached pages would hide an overwritten file.
	}
	if err == nil {
		err = l.row.QueryRowContext(ctx, audit).Scan(&e.name, &e.writes, &e.closed, &e.mixed)
	}
	if err != nil && strings.Contains(err.Error(), "no such table: firn_ledger") {
		return entry{name: firstName}, nil
	}
	return e, err
}

// install adds the ledger, unless another process has done so.
func (l *ledger) install(ctx context.Context) error {
	return l.transact(ctx, func() error {
		err := l.exec(ctx, "ALTER TABLE firn_records ADD COLUMN swaps INTEGER NOT NULL DEFAULT 1")
		if err != nil && !strings.Contains(err.Error(), "duplicate column") {
			return err
		}
		return l.exec(ctx, ledgerSchema)
	})
}

func (l *ledger) transact(ctx context.Context, statements func() error) error {
	if err := l.exec(ctx, "BEGIN IMMEDIATE"); err != nil {
		return err
	}
	err := statements()
	if err == nil {
		err = l.exec(ctx, "COMMIT")
	}
	if err != nil {
		_ = l.exec(ctx, "ROLLBACK") // Some errors have done so already.
	}
	return err
}

// rename gives the history a new name, unless it no longer has the old one. It
// leaves the ledger sound, and ahead of the witness.
func (l *ledger) rename(ctx context.Context, old string, witness int64) error {
	// firn notices a new name by comparing it with the one in the era's record. A
	// backup of format 1 has no such record, so it gets one with the old name.
	era, err := json.Marshal(record.Record{Version: eraFormat, Nonce: record.RandomToken(),
		Era: &record.Era{Origin: record.RandomToken(), Token: record.RandomToken(), Data: old}})
	if err != nil {
		return err
	}
	const writes = "max(writes, ?1) + 1"
	return l.transact(ctx, func() error {
		if err := l.exec(ctx, "INSERT INTO firn_records (name, value) VALUES (?, ?) ON CONFLICT (name) DO NOTHING", record.EraKey, era); err != nil {
			return err
		}
		return l.exec(ctx, "UPDATE firn_ledger SET writes = "+writes+", closed = "+writes+", base = "+writes+" - ("+sumSwaps+"), name = ?2 WHERE name = ?3",
			witness, rand.Text(), old)
	})
}

// fold copies the log into the file, and reports whether readers let it finish.
func (l *ledger) fold(ctx context.Context) (bool, error) {
	var busy, frames, folded int
	err := l.conn.QueryRowContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)").Scan(&busy, &frames, &folded)
	return err == nil && busy == 0 && folded == frames, err
}

// markClosed needs no sync of its own: if a power cut loses it, the log remains.
func (l *ledger) markClosed(ctx context.Context) error {
	return l.exec(ctx, "PRAGMA synchronous = NORMAL; UPDATE firn_ledger SET closed = writes WHERE closed != writes")
}

func (l *ledger) close() error {
	if l.row != nil {
		l.row.Close()
	}
	return l.conn.Close()
}
