package sim

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/firnid/firn"
)

// A user is a process that opens a counter and draws numbers from it.
type user struct {
	*process
	space   *counter
	opts    firn.CounterOptions
	counter *firn.Counter
	audit   *counterAudit
}

func addUsers(c *counter, lineages int) {
	w := c.w
	w.deploy(lineages, func(p *process) {
		u := &user{process: p, space: c, audit: &counterAudit{process: p, space: c}}
		u.opts = firn.CounterOptions{MaxHold: pick(w.dice, 0, w.scale, 20*w.scale), Logger: p.logger(func(slog.Record) {})}
		p.run(u.live)
	})
}

func (u *user) live(d dice) {
	if !u.open(d) {
		return
	}
	var callers sync.WaitGroup
	callers.Go(func() { u.work(d) })
	u.w.sleepUntil(u.busyUntil())
	if u.ends == never {
		callers.Wait()
		u.recover()
	}
	u.thaw()
	u.audit.closing()
	u.checkClose(u.counter)
	callers.Wait()
	u.audit.checkDense()
}

// patience is how long anything may take once the faults have ended. After a
// failure, firn tries again within a second.
func (u *user) patience() time.Duration { return 2*time.Second + 10*u.w.scale }

// open creates and opens the counter, until that succeeds or the process ends.
func (u *user) open(d dice) bool {
	c := u.space
	for u.thaw(); u.w.now() < u.ends; u.thaw() {
		began, timeout := u.w.now(), d.upTo(2*u.w.scale)
		if began >= u.w.calm {
			timeout = u.patience()
		}
		ctx, cancel := context.WithTimeout(context.Background(), min(timeout, u.ends-began))
		err := firn.CreateCounter(ctx, u.process, c.declared, c.spec)
		if err == nil {
			u.audit.opened = c.visit()
			u.counter, err = firn.OpenCounter(ctx, u.process, c.name, u.opts)
		}
		cancel()
		u.tracef("opens %s: %v", c.name, err)
		if err == nil {
			return true
		}
		u.audit.checkError(0, err)
		if began >= u.w.calm && !u.audit.vanished(err) {
			u.failf("could not open after the faults ended: %v", err)
			return false
		}
		time.Sleep(d.upTo(u.w.scale / 4))
	}
	return false
}

// work makes calls in bursts, each from goroutines that start at one instant.
func (u *user) work(d dice) {
	most, goroutines, rest := pick(d, 1, 8, 8, 60, 250), pick(d, 1, 1, 2, 4), u.w.scale/pick[time.Duration](d, 1, 4, 16)
	for bursts := d.between(1, 10); bursts > 0 && u.w.now() < u.busyUntil(); bursts-- {
		var burst sync.WaitGroup
		for range d.between(1, goroutines) {
			d := d.fork()
			burst.Go(func() {
				for range d.between(1, 3) {
					u.callOnce(d, most)
				}
			})
		}
		burst.Wait()
		if d.chance(0.3) {
			u.audit.checkStatus(u.counter.Status())
		}
		time.Sleep(min(d.upTo(rest), u.busyUntil()-u.w.now()))
	}
}

// callOnce makes a call that may be given up before it starts, during a write or never.
func (u *user) callOnce(d dice, most int) {
	u.thaw()
	ctx := context.Background()
	if d.chance(0.9) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pick(d, 0, d.upTo(2*u.w.store.latency), d.upTo(u.w.scale), u.w.scale, u.w.scale))
		defer cancel()
	}
	n, unbroken := int64(pick(d, 1, d.between(1, most))), !u.space.spec.Shuffled && d.chance(0.3)
	if unbroken && d.chance(0.1) {
		n = u.space.size + 1
	}
	if err := u.draw(ctx, n, unbroken); err != nil {
		u.audit.checkError(n, err)
	}
}

// draw makes one call of Next, Fill or Reserve.
func (u *user) draw(ctx context.Context, n int64, unbroken bool) (err error) {
	var ids []firn.ID
	c := u.audit.begin()
	switch {
	case unbroken:
		var block firn.Block
		if block, err = u.counter.Reserve(ctx, n); err == nil {
			ids = u.audit.unfold(block, n)
		}
	case n == 1:
		ids = make([]firn.ID, 1)
		ids[0], err = u.counter.Next(ctx)
	default:
		ids = make([]firn.ID, n)
		err = u.counter.Fill(ctx, ids)
	}
	if err != nil {
		u.tracef("asks for %d numbers, unbroken %t: %v", n, unbroken, err)
		ids = nil
	}
	u.audit.end(c, ids)
	return err
}

// recover checks that, with no call to prompt it, the counter finds the store
// again, restocks and comes to rest, and that it then issues.
func (u *user) recover() {
	failing := u.counter.Status().Err != nil
	time.Sleep(u.patience())
	const looksAtTheEra = 60/5 + 1
	calls := u.calls.Load()
	time.Sleep(time.Minute) // two checks for a store that went back, each of which may find the stock low
	if more := u.calls.Load() - calls; more > 8+looksAtTheEra {
		u.failf("made %d store calls while idle", more)
	}
	status := u.counter.Status()
	if u.audit.vanished(status.Err) {
		return
	}
	if status.Err != nil || status.Stock == 0 && status.Left >= 1000 && !u.space.spec.Ordered {
		u.failf("did not recover: %+v", status)
	}
	u.w.reachIf(failing, pathCounterRecovered)

	ctx, cancel := context.WithTimeout(context.Background(), u.patience())
	defer cancel()
	if err := u.draw(ctx, 3, false); err != nil && !u.audit.ranOut(3, err) && !u.audit.vanished(err) {
		u.failf("could not issue after the faults ended: %v", err)
	}
}
