// Package refill is what generators and counters share in keeping IDs reserved:
// the goroutine that does the store work, what is known of the store's health,
// and how long a caller waits for it.
package refill

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/firnid/firn/internal/core/errs"
)

const (
	// A round of store work may take firstTimeout, and after each time-out
	// twice as long, so that neither a dead connection nor a slow store blocks
	// it for good.
	firstTimeout = 4 * time.Second
	lastTimeout  = 32 * time.Second

	// ErrorPause keeps impatient callers from flooding a failing store.
	ErrorPause = 50 * time.Millisecond

	closeTimeout = 3 * time.Second
)

// A Loop is the goroutine that does a generator's or a counter's store
// work, off the callers' path.
type Loop struct {
	wake, stop, done chan struct{}
	cancel           context.CancelFunc
	closeOnce        sync.Once
	closeErr         error
}

// NewLoop returns a loop that can be kicked, and has yet to be started.
func NewLoop() *Loop {
	return &Loop{wake: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{})}
}

// Start calls round after delay, and again whenever it is kicked or the delay
// that round returned has passed.
func (l *Loop) Start(delay time.Duration, round func(context.Context) (time.Duration, error)) {
	ctx, cancel := context.WithCancel(context.Background())
	l.cancel = cancel
	go func() {
		defer close(l.done)
		timeout := firstTimeout
		for l.pause(delay, l.wake) {
			roundCtx, done := context.WithTimeout(ctx, timeout)
			var err error
			delay, err = round(roundCtx)
			if roundCtx.Err() != nil {
				timeout = min(2*timeout, lastTimeout)
			} else {
				timeout = max(timeout/2, firstTimeout)
			}
			done()
			if errors.Is(err, errs.ErrUnavailable) || errors.Is(err, errs.ErrNoSlot) {
				rest := min(ErrorPause, delay)
				l.pause(rest, nil)
				delay -= rest
			}
		}
	}()
}

// pause waits for delay or wake, and reports false once the loop is stopped.
func (l *Loop) pause(delay time.Duration, wake <-chan struct{}) bool {
	select {
	case <-l.stop:
	case <-wake:
	case <-time.After(delay):
	}
	select {
	case <-l.stop:
		return false
	default:
		return true
	}
}

// Kick asks for a round soon. It never blocks.
func (l *Loop) Kick() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Abort ends the goroutine, and any round in progress, at once.
func (l *Loop) Abort() {
	l.cancel()
	_ = l.Close(func(context.Context) error { return nil }) // it fails only if the round ignores its context
}

// Close ends the goroutine and then calls giveBack, once, and all within
// closeTimeout. A round in progress gets half of that to finish, so that what
// it reserves is given back too.
func (l *Loop) Close(giveBack func(context.Context) error) error {
	l.closeOnce.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		close(l.stop)
		select {
		case <-l.done:
		case <-time.After(closeTimeout / 2):
		}
		l.cancel()
		select {
		case <-l.done:
			l.closeErr = giveBack(ctx)
		case <-ctx.Done():
			l.closeErr = errs.Store("ending a call that ignores its context", ctx.Err())
		}
	})
	return l.closeErr
}
