// Package refill is what generators and counters share in keeping IDs reserved:
// the loop that does the store work, what is known of the store's health,
// and how long a caller waits for it.
package refill

import (
	"context"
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

	// linger is how long the goroutine stays after a round. One that is kicked
	// often, as for an ordered counter, thus keeps its grown stack.
	linger = 20 * time.Millisecond
)

// A Loop does a generator's or a counter's store work, off the callers' path, one
// round at a time. Between rounds it is a timer, with no goroutine, so that idle
// spaces take little memory.
type Loop struct {
	round      func(context.Context) (time.Duration, error)
	ctx        context.Context // of all rounds
	cancel     context.CancelFunc
	timeout    time.Duration // of the next round
	wake, stop chan struct{}
	closeOnce  sync.Once
	closeErr   error

	mu    sync.Mutex
	timer *time.Timer   // set while the loop is asleep
	done  chan struct{} // closed when the latest goroutine has ended; nil if there has been none
}

// NewLoop returns a loop that can be kicked, and has yet to be started.
func NewLoop() *Loop {
	return &Loop{wake: make(chan struct{}, 1), stop: make(chan struct{}), timeout: firstTimeout}
}

// Start calls round after delay, and again whenever it is kicked or the delay
// that round returned has passed. After an error, kicks wait for ErrorPause.
func (l *Loop) Start(delay time.Duration, round func(context.Context) (time.Duration, error)) {
	l.round = round
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.sleep(delay)
}

// sleep hands the loop to a timer.
func (l *Loop) sleep(delay time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.wake) > 0 {
		delay = 0 // that kick found the loop awake
	}
	if !l.stopped() {
		l.timer = time.AfterFunc(delay, l.rouse)
	}
}

// rouse starts a goroutine if the loop is asleep.
func (l *Loop) rouse() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer == nil {
		return
	}
	l.timer.Stop()
	done := make(chan struct{})
	l.timer, l.done = nil, done
	go func() {
		defer close(done)
		l.work()
	}()
}

// halt stops further rounds, and returns what tells that the last has ended.
func (l *Loop) halt() (done chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.stop)
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
	if l.done == nil {
		return l.stop
	}
	return l.done
}

// work does rounds until there is a rest worth sleeping through.
func (l *Loop) work() {
	select {
	case <-l.wake:
	default:
	}
	for !l.stopped() {
		ctx, cancel := context.WithTimeout(l.ctx, l.timeout)
		delay, err := l.round(ctx)
		if ctx.Err() != nil {
			l.timeout = min(2*l.timeout, lastTimeout)
		} else {
			l.timeout = max(l.timeout/2, firstTimeout)
		}
		cancel()
		if err != nil {
			rest := min(ErrorPause, delay)
			l.pause(rest, nil)
			delay -= rest
		}
		if kicked := l.pause(min(delay, linger), l.wake); !kicked && delay > linger {
			l.sleep(delay - linger)
			return
		}
	}
}

// pause waits for delay, a kick on wake or the loop's end, and reports whether it was a kick.
func (l *Loop) pause(delay time.Duration, wake <-chan struct{}) (kicked bool) {
	select {
	case <-l.stop:
	case <-wake:
		return true
	case <-time.After(delay):
	}
	return false
}

func (l *Loop) stopped() bool {
	select {
	case <-l.stop:
		return true
	default:
		return false
	}
}

// Kick asks for a round soon. It never blocks.
func (l *Loop) Kick() {
	select {
	case l.wake <- struct{}{}:
		l.rouse()
	default:
	}
}

// Abort ends the loop, and any round in progress, at once.
func (l *Loop) Abort() {
	l.cancel()
	_ = l.Close(func(context.Context) error { return nil }) // it fails only if the round ignores its context
}

// Close ends the loop and then calls giveBack, once, and all within
// closeTimeout. A round in progress gets half of that to finish, so that what
// it reserves is given back too.
func (l *Loop) Close(giveBack func(context.Context) error) error {
	l.closeOnce.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		done := l.halt()
		select {
		case <-done:
		case <-time.After(closeTimeout / 2):
		}
		l.cancel()
		select {
		case <-done:
			l.closeErr = giveBack(ctx)
		case <-ctx.Done():
			l.closeErr = errs.Store("ending a call that ignores its context", ctx.Err())
		}
	})
	return l.closeErr
}
