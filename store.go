package firn

import (
	"context"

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
