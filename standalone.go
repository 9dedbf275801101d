package firn

import (
	"cmp"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/grid"
	"github.com/firnid/firn/internal/core/issuer"
	"github.com/firnid/firn/internal/core/slots"
)

// StandaloneOptions adjust [NewStandalone].
type StandaloneOptions struct {
	// Layout defaults to snowflake.
	Layout Layout

	// MaxLead lets the generator go on into later ticks when one is used up.
	// The default, 0, waits for the clock instead. Keep it the same across
	// restarts: a new generator waits out its own lead, not its predecessor's.
	MaxLead time.Duration

	// After is this worker's last ID, saved from [Generator.Last] after Close.
	// The generator starts above it without waiting, even if the clock has
	// gone back since. An older ID gives no such protection.
	After ID

	// Logger and Now are as in [Options].
	Logger *slog.Logger
	Now    func() time.Time
}

// standalones holds the workers in use in this process.
var standalones sync.Map

// NewStandalone returns a classic Snowflake generator, for hosts with no store.
// The worker is a whole slot number, and the caller answers for it: IDs repeat
// if two processes use one worker, or if the clock goes back across a restart
// without [StandaloneOptions.After]. Prefer [Open], which has neither risk.
//
// The first ID waits out the current tick and the lead limit, which a
// predecessor may have used. A second generator on the same worker and layout in
// one process is refused until the first is closed.
func NewStandalone(worker int64, opts StandaloneOptions) (*Generator, error) {
	l := cmp.Or(opts.Layout, defaultLayout())
	clock := issuer.NewClock(opts.Now)
	if worker < 0 || worker >= l.Slots() {
		return nil, fmt.Errorf("worker %d is outside layout %s: use 0 to %d", worker, l, l.Slots()-1)
	}
	var lead int64
	err := l.coversClock(clock.Now().Wall)
	if err == nil && opts.MaxLead != 0 {
		lead, err = slots.LeadTicks(l.grid, opts.MaxLead)
	}
	if err == nil && opts.After != 0 {
		err = checkAfter(l, worker, opts.After, clock.Now().Wall)
	}
	if err != nil {
		return nil, err
	}

	g := newGenerator(Space{Name: fmt.Sprintf("standalone-%d", worker), Layout: l, Workers: WorkerRange(worker, worker)})
	g.attachment = new(attachment)
	// The grid leaves out field names, which do not change what IDs a layout gives.
	type use struct {
		grid   grid.Grid
		worker int64
	}
	if _, taken := standalones.LoadOrStore(use{l.grid, worker}, g); taken {
		return nil, fmt.Errorf("worker %d already has a standalone generator in this process: share that one, or close it first", worker)
	}
	g.release = func() error {
		standalones.CompareAndDelete(use{l.grid, worker}, g)
		return nil
	}
	// Init reads the clock, and only now may it: until this point a predecessor could still issue.
	g.issuer.Init(clock, issuer.Config{Space: g.space.Name, Layout: *l.named(), Lead: lead, Seed: rand.Uint64()})
	g.issuer.OwnSlot(worker, int64(opts.After))
	warnOfEnd(l, clock.Now().Wall, spaceLogger(opts.Logger, g.space.Name))
	return g, nil
}

func checkAfter(l Layout, worker int64, after ID, now time.Time) error {
	if err := l.holds(after); err != nil {
		return err
	}
	if slot := l.Slot(after); slot != worker {
		return fmt.Errorf("the option After, %d, is an ID of worker %d, not %d: pass this worker's own last ID", after, slot, worker)
	}
	if when := l.Time(after); when.Sub(now) > grid.FarAhead {
		return fmt.Errorf("the option After, %d, is dated %s, over a day from now: check the clock and the layout", after, errs.Time(when))
	}
	return nil
}
