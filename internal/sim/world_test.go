package sim

import (
	"fmt"
	"sync"
	"time"
)

// A path is something of interest that a seed can reach.
type path string

// A world is one seed's run. Faults strike from its start until calm; after
// that, every actor that is still alive must get back to work, and then ends.
type world struct {
	seed  uint64
	dice  dice // for setting up only
	start time.Time
	// scale is the usual hold. Other durations derive from it, so that a seed
	// costs about as many renewals whether it spans milliseconds or minutes.
	scale      time.Duration
	calm       time.Duration // since start, as are all points in time
	goodClocks bool
	store      *store

	actors    []func()
	processes int

	mu      sync.Mutex
	reached map[path]bool
	ids     int
	failure string // the first one
	trace   []byte // everything that happened, kept because a seed need not run the same way twice
}

func newWorld(seed uint64) *world {
	d := newDice(seed)
	w := &world{seed: seed, dice: d, start: time.Now(), goodClocks: d.chance(0.5), reached: map[path]bool{}}
	w.scale = pick(d, 20*time.Millisecond, 100*time.Millisecond, 100*time.Millisecond, time.Second, 10*time.Second)
	w.calm = w.scale + d.upTo(4*w.scale)
	w.store = newStore(w)
	return w
}

// now returns the true time.
func (w *world) now() time.Duration { return time.Since(w.start) }

func (w *world) sleepUntil(at time.Duration) { time.Sleep(at - w.now()) }

// after runs do in the background after delay, or when faults end if that is sooner.
func (w *world) after(delay time.Duration, do func()) {
	time.AfterFunc(min(delay, w.calm-w.now()), do)
}

// run runs the actors, until they and the calls that they abandoned have ended.
func (w *world) run() {
	var running sync.WaitGroup
	for _, actor := range w.actors {
		running.Go(actor)
	}
	running.Wait()
	w.sleepUntil(max(w.now(), w.calm) + w.scale)
}

func (w *world) reach(p path) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reached[p] = true
}

func (w *world) reachIf(reached bool, p path) {
	if reached {
		w.reach(p)
	}
}

func (w *world) failf(format string, args ...any) {
	w.tracef("FAILED: "+format, args...)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure == "" {
		w.failure = fmt.Sprintf("at %v: ", w.now()) + fmt.Sprintf(format, args...)
	}
}

func (w *world) failed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure != ""
}

func (w *world) tracef(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.trace = fmt.Appendf(w.trace, "%12.6f %s\n", w.now().Seconds(), line)
}

// report returns the trace, and under it what came of the seed.
func (w *world) report(outcome string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return fmt.Sprintf("trace of seed %d:\n%sseed %[1]d: %[3]s", w.seed, w.trace, outcome)
}
