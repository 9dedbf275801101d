package refill

import (
	"errors"
	"log/slog"

	"github.com/firnid/firn/internal/core/errs"
)

// Health is what a generator or counter knows of its store. Its owner's lock guards it.
type Health struct {
	// Err is why the latest round failed. Whoever delivers new IDs clears it
	// first, so that a caller who gets them never sees the old error.
	Err error

	StoreErrors uint64
	Rewinds     uint64
	Waits       uint64

	failing bool // what the log last said
}

// Note records how a round ended. It returns a function that logs a change
// between working and failing, to be called without the lock.
func (h *Health) Note(err error) func(*slog.Logger) {
	wasFailing := h.failing
	h.Err, h.failing = err, err != nil
	if errors.Is(err, errs.ErrUnavailable) {
		h.StoreErrors++
	}
	return func(log *slog.Logger) {
		if !wasFailing && err != nil {
			log.Warn("cannot reserve IDs; issuing what is already reserved", "error", err)
		} else if wasFailing && err == nil {
			log.Info("reserving IDs again")
		}
	}
}
