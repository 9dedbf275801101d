// Package errs has the sentinel errors that package firn exports, and the
// wording that its messages share.
package errs

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// Package firn documents each of these.
var (
	ErrClosed      = errors.New("already closed")
	ErrNoSlot      = errors.New("no slot is free")
	ErrNotFound    = errors.New("does not exist")
	ErrMismatch    = errors.New("the stored definition differs")
	ErrExhausted   = errors.New("no IDs left")
	ErrUnavailable = errors.New("the store is unavailable")
	ErrRewound     = errors.New("the store went back")
	ErrRetired     = errors.New("is retired")
	ErrMoved       = errors.New("the store has been moved")
	ErrClock       = errors.New("the clocks disagree")
	ErrKey         = errors.New("the shard key does not suit the layout")
	ErrConflict    = errors.New("the record was changed by another writer")
)

// ErrNewEra comes with ErrUnavailable, and says to try again once the store's new era is open.
var ErrNewEra = errors.New("a new era has begun")

// InSpace names the space in an error. It returns nil for nil.
func InSpace(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("space %s: %w", Quote(name), err)
}

// Store makes an [ErrUnavailable] of a store's error, unless the caller only cancelled.
func Store(doing string, err error) error {
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("%s: %w", doing, err)
	}
	return fmt.Errorf("%w: %s: %w", ErrUnavailable, doing, err)
}

// Damaged is the error for a record that no firn can have written.
func Damaged(key, cause string) error {
	return fmt.Errorf("record %s is damaged (%s): restore it from a backup, then raise the space above every ID issued", key, cause)
}

// Like returns an error with its own words that matches a sentinel.
func Like(sentinel error, message string) error { return reworded{sentinel, message} }

type reworded struct {
	sentinel error
	message  string
}

func (e reworded) Error() string { return e.message }
func (e reworded) Unwrap() error { return e.sentinel }

// Quote quotes a user's text, and cuts it short if it is long.
func Quote(s string) string {
	const limit = 140
	if len(s) > limit {
		return strconv.Quote(s[:limit]) + "…"
	}
	return strconv.Quote(s)
}

// Time writes t in UTC, to the millisecond.
func Time(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.999Z07:00") }
