package firn

import (
	"context"
	"time"

	"github.com/firnid/firn/internal/core/errs"
)

// Store keeps firn's records. It knows nothing about IDs: it is a durable map
// with compare-and-swap. Package storetest checks an implementation against
// the rules below.
//
// Keys are case-sensitive paths of up to 200 bytes, such as "slot/orders/7":
// segments of letters, digits and "_.:*-", joined by "/". Values are not empty,
// are at most 4 KiB, and come back byte for byte. Nothing is ever deleted or
// expires.
//
// Methods are called concurrently. They return soon after their context ends,
// with an error that wraps the context's. They neither keep nor share the
// slices that they are given or return.
//
// A read shows every write that was acknowledged before it began. Floors rest
// on that. Uniqueness does not: it rests on CompareAndSwap alone.
type Store interface {
	// Get returns the value at key, or nil if there is none.
	Get(ctx context.Context, key string) ([]byte, error)

	// List returns every record whose key starts with prefix, by whole key.
	// No character of prefix is a wildcard.
	List(ctx context.Context, prefix string) (map[string][]byte, error)

	// CompareAndSwap atomically stores new at key if the stored bytes equal
	// old. A nil old means that the key must be absent.
	//
	// A nil error promises that the write is durable. [ErrConflict] says that
	// the comparison failed. After any other error the outcome is unknown: the
	// write may have been applied, or may be applied later.
	CompareAndSwap(ctx context.Context, key string, old, new []byte) error
}

// ErrConflict is what [Store.CompareAndSwap] returns when the stored value is
// not the expected one.
var ErrConflict = errs.ErrConflict

// A PageStore is a [Store] that can read part of a listing. With one, [Overview],
// [SpacesUnder], [Move] and [Retire] never hold a whole family in memory. Package
// storetest checks the rules below.
type PageStore interface {
	Store

	// Page is List, but only of the keys that sort after after, byte by byte, and
	// of those the first limit, which is at least 1. It returns fewer only if there
	// are no more.
	//
	// A wrapper around a store without pages returns [errors.ErrUnsupported].
	Page(ctx context.Context, prefix, after string, limit int) (map[string][]byte, error)
}

// A HistoryStore is a [Store] that can tell when it may have lost acknowledged
// writes, as in a failover or a restore. With one, firn repeats no ID through
// those events. Package storetest checks the rules below.
//
// When [RequiredHistory] finds a history in its context, CompareAndSwap writes
// only if the store's Server and Data are that history's. The check and the swap
// are one atomic step. Otherwise it returns [ErrConflict].
//
// A wrapper keeps this protection if it has the History method and passes contexts on.
type HistoryStore interface {
	Store

	// History names the line of writes that the store has now. Each process
	// calls it every few seconds.
	History(ctx context.Context) (History, error)
}

// A History names a line of writes in which none was lost. Server and Data stay
// the same for every client, and if at all possible through a plain restart. Each
// has at most 200 bytes of printable ASCII, and one of them may be empty.
type History struct {
	// Server changes when another server takes over, or one goes back in time.
	Server string

	// Data changes when the records are loaded again, as from a dump.
	Data string

	// Rebuilds says that Data also changes in upkeep that loses nothing, such as
	// MySQL's OPTIMIZE TABLE.
	Rebuilds bool

	// Failover says what a failover would lose, as far as the store can see now.
	Failover Failover

	// Now is the time on the store's own clock, or zero if it has none. Hosts
	// that are over a minute ahead of it are refused.
	Now time.Time

	// Local says that all the store's users are on one machine, and share its clock.
	Local bool

	// KeepsEra says that the store is a firn server, which keeps the heartbeat and
	// begins new eras for its clients.
	KeepsEra bool
}

// Failover says what a store would lose if another server took over.
type Failover uint8

const (
	// NoFailover is for a store whose history changes only in a restore: a file,
	// or a cluster that commits through a quorum.
	NoFailover Failover = iota

	// NoReplica is for a store that could have a replica, and shows none.
	NoReplica

	// LossyFailover is for a store that may have a replica that lags.
	LossyFailover

	// LosslessFailover is for a store whose user has stated that only a replica
	// with every write is ever promoted.
	LosslessFailover
)

type historyKey struct{}

// WithHistory returns a context whose swaps require a history. firn calls it
// for every write to a [HistoryStore].
func WithHistory(ctx context.Context, h History) context.Context {
	return context.WithValue(ctx, historyKey{}, &h)
}

// RequiredHistory returns the history that a swap requires, and whether there
// is one. Only its Server and Data count.
func RequiredHistory(ctx context.Context) (History, bool) {
	h, ok := ctx.Value(historyKey{}).(*History)
	if !ok {
		return History{}, false
	}
	return *h, true
}
