package firn

import "github.com/firnid/firn/internal/core/errs"

// Errors that callers can branch on with [errors.Is]. They come wrapped in a
// message that names the space and the way out.
var (
	// ErrClosed is returned after Close.
	ErrClosed = errs.ErrClosed

	// ErrNoSlot says that other generators hold every slot of the pool.
	ErrNoSlot = errs.ErrNoSlot

	// ErrNotFound says that no space has the name.
	ErrNotFound = errs.ErrNotFound

	// ErrMismatch says that a space exists with another definition or kind than
	// the one stated.
	ErrMismatch = errs.ErrMismatch

	// ErrExhausted says that a layout's time, a counter's numbers or the past
	// that a backfill asks for has run out.
	ErrExhausted = errs.ErrExhausted

	// ErrUnavailable says that the store failed or did not answer in time.
	// Trying again later may succeed.
	ErrUnavailable = errs.ErrUnavailable

	// ErrRewound says that the store lost writes that it had acknowledged, as
	// when a backup is restored. A counter refuses until [Recover] or [Raise].
	ErrRewound = errs.ErrRewound

	// ErrClock says that this host's clock is over a minute ahead of the store's,
	// so that its snowflakes would carry a time in the future.
	ErrClock = errs.ErrClock

	// ErrKey says that a shard key is missing, does not fit its field, or was
	// given for a layout that has none. Nothing was used up.
	ErrKey = errs.ErrKey

	// ErrRetired says that a space was put out of use by [Retire].
	ErrRetired = errs.ErrRetired

	// ErrMoved says that a store was sealed by [Move].
	ErrMoved = errs.ErrMoved
)
