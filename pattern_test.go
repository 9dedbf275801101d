package firn_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

// untilMidnight is from today, in Shanghai.
const untilMidnight = 4 * time.Hour

func daily() firn.CounterSpec {
	return firn.CounterSpec{Pattern: "SO{yyyy}{mm}{dd}-{n:6}", Zone: "Asia/Shanghai"}
}

func (p *process) serials(name string) *firn.Counter {
	counter := testkit.Must(firn.OpenCounter(p.Context(), p, name, firn.CounterOptions{Now: p.now, Logger: p.logger()}))
	p.Cleanup(func() { counter.Close() })
	return counter
}

func (w *world) wantText(counter *firn.Counter, want string) {
	w.Helper()
	got, err := counter.NextText(w.Context())
	testkit.Check(w, err)
	wantEqual(w, "text", got, want)
}

func TestADatedCountRestarts(t *testing.T) {
	for _, ordered := range []bool{false, true} {
		inWorld(t, func(w *world) {
			spec := daily()
			spec.Ordered = ordered
			w.create("order", spec)
			p := w.process()
			counter := p.serials("order")
			time.Sleep(untilMidnight - time.Nanosecond)
			w.wantText(counter, "SO20270102-000001")
			time.Sleep(time.Nanosecond)
			w.wantText(counter, "SO20270103-000001")
			p.step(-time.Minute)
			w.wantText(counter, "SO20270102-000002")
			p.step(time.Minute)
			time.Sleep(time.Hour)
			p.step(-2 * time.Hour) // to a period that has been closed
			w.wantText(counter, "SO20270102-000003")
			wantEqual(w, "issued", counter.Status().Issued, 4)
			wantIs(w, errOf(counter.Next(w.Context())), firn.ErrMismatch)
			wantIs(w, errOf(counter.Reserve(w.Context(), 2)), firn.ErrMismatch)
			testkit.Check(w, counter.Close())
			wantIs(w, errOf(counter.NextText(w.Context())), firn.ErrClosed)

			listed := testkit.Must(firn.Overview(w.Context(), p))
			for _, space := range append(listed, w.inspect("order")) {
				if len(listed) != 1 || space.Period != "20270103" || space.Next != 2 || space.Counter.Max != 999_999 {
					w.Errorf("among %d spaces: %+v", len(listed), space)
				}
			}
		})
	}
}

func TestMidnightNeedsNoStore(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("order", daily())
		time.Sleep(untilMidnight - 20*time.Minute)
		p := w.process()
		counter, last := p.serials("order"), ""
		for second := range 28 * 60 { // one a second, and no store for the last 13 minutes
			p.cut.Store(second > 15*60)
			last = testkit.Must(counter.NextText(w.Context()))
			time.Sleep(time.Second)
		}
		wantEqual(w, "last", last, "SO20270103-000480")
		wantEqual(w, "waits", counter.Status().Waits, 0)
	})
}

// Berlin's clocks go back on 2027-10-31, so 02:00 comes twice.
func TestNoTextRepeatsUnderSkewedAndSteppingClocks(t *testing.T) {
	for seed := range uint64(12) {
		inWorld(t, func(w *world) {
			w.create("t:*", firn.CounterSpec{Pattern: "{member}-{yy}{mm}{dd}{hh}{n:4:base32}{check}", Zone: "Europe/Berlin", Ordered: seed%3 == 1, Shuffled: seed%3 == 2})
			time.Sleep(time.Until(time.Date(2027, 10, 30, 21, 30, 0, 0, time.UTC)))
			var seen sync.Map
			var wg sync.WaitGroup
			for host := range uint64(4) {
				wg.Go(func() {
					random, name := rand.New(rand.NewPCG(seed, host)), []string{"t:a", "t:a", "t:a", "t:b"}[host]
					p := w.process()
					counter := p.serials(name)
					for range 300 {
						switch random.IntN(30) {
						case 0:
							p.step(time.Duration(random.Int64N(int64(3*time.Hour))) - 90*time.Minute)
						case 1:
							p.kill(counter)
							p = w.process()
							counter = p.serials(name)
						}
						numbers := make([]firn.ID, 1+random.IntN(40))
						stencil := testkit.Must(counter.Draw(w.Context(), numbers))
						for _, n := range numbers {
							if _, repeated := seen.LoadOrStore(stencil.Text(int64(n)), true); repeated || !strings.HasPrefix(stencil.Text(int64(n)), name[2:]+"-2710") {
								w.Errorf("seed %d: %s", seed, stencil.Text(int64(n)))
							}
						}
						time.Sleep(time.Duration(random.Int64N(int64(2 * time.Minute))))
					}
				})
			}
			wg.Wait()
		})
	}
}

func TestPeriodsThatAreUsedUpRaisedOrRetired(t *testing.T) {
	inWorld(t, func(w *world) {
		p, ctx := w.process(), w.Context()
		w.create("d", firn.CounterSpec{Pattern: "{yyyy}{mm}{dd}{n:1}", Zone: "UTC"})
		w.create("f:*", firn.CounterSpec{Pattern: "{member}{yyyy}{n:6}", Zone: "UTC"})
		testkit.Check(w, firn.Raise(ctx, p, "d", 7))
		counter := p.serials("d")
		_, err := counter.Draw(ctx, make([]firn.ID, 3))
		wantIs(w, err, firn.ErrExhausted)
		wantError(w, err, "20270102", "next period")
		w.wantText(counter, "202701028")
		time.Sleep(24 * time.Hour)
		w.wantText(counter, "202701031")

		for name, want := range map[string]string{"d": "202701032", "f:*": "a:b2027000001"} {
			used := strings.Replace(name, "*", "a:b", 1)
			running := p.serials(used)
			testkit.Check(w, firn.Retire(ctx, p, name))
			time.Sleep(time.Minute)
			wantIs(w, errOf(running.NextText(ctx)), firn.ErrRetired)
			wantIs(w, errOf(firn.OpenCounter(ctx, p, used, firn.CounterOptions{})), firn.ErrRetired)
			testkit.Check(w, firn.Unretire(ctx, p, name))
			if got := testkit.Must(running.NextText(ctx)); got < want {
				w.Errorf("%s goes on at %s, before %s", name, got, want)
			}
		}
		target := firntest.NewStore()
		testkit.Must(firn.Move(ctx, p, target, "there"))
		wantEqual(w, "taken after a move", testkit.Must(firn.Lookup(ctx, target, "d")).Taken, 2)
	})
}

func TestOnlyPeriodsThatMayBeLostSkip(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("order", daily())
		w.create("y:*", firn.CounterSpec{Pattern: "{member}{yyyy}{n:6}", Zone: "UTC"})
		restore, p := w.backup(), w.process()
		for _, name := range []string{"order", "y:a"} {
			counter := p.serials(name)
			testkit.Must(counter.NextText(w.Context()))
			testkit.Check(w, counter.Close())
		}
		restore()
		testkit.Check(w, firn.Recover(w.Context(), p, 1000))
		counter := p.serials("order")
		w.wantText(counter, "SO20270102-001001")
		time.Sleep(untilMidnight)
		w.wantText(counter, "SO20270103-000001")
		time.Sleep(48 * time.Hour)
		w.wantText(p.serials("y:a"), "a2027001001")
		testkit.Check(w, firn.RecoverFamily(w.Context(), p, "y:*"))
		testkit.Check(w, firn.RecoverFamily(w.Context(), p, "order"))
		w.wantText(p.serials("y:b"), "b2027000001")
	})
}

// A failing store is a primary that has a lagging replica.
type failingStore struct {
	*process
	server *atomic.Int64
}

func (s failingStore) History(context.Context) (firn.History, error) {
	return firn.History{Server: fmt.Sprint(s.server.Load()), Failover: firn.LossyFailover, Now: time.Now()}, nil
}

func TestAPeriodLostInEachOfTwoFailoversDaysApart(t *testing.T) {
	inWorld(t, func(w *world) {
		time.Sleep(time.Until(time.Date(2027, 1, 28, 12, 0, 0, 0, time.UTC)))
		store, ctx := failingStore{w.process(), new(atomic.Int64)}, w.Context()
		defer firn.WatchEra(store, store.logger()).Close()
		testkit.Check(w, firn.CreateCounter(ctx, store, "m", firn.CounterSpec{Pattern: "{yyyy}{mm}-{n:3}", Zone: "UTC"}))
		draw := func() string {
			counter := testkit.Must(firn.OpenCounter(ctx, store, "m", firn.CounterOptions{}))
			defer counter.Close()
			return testkit.Must(counter.NextText(ctx))
		}
		for _, want := range []string{"202701-001", "202701-100", "202701-199"} {
			time.Sleep(25 * time.Hour)
			restore := w.backup()
			wantEqual(w, "text", draw(), want)
			restore()
			store.server.Add(1)
		}
		nextMonth := func() time.Time { return time.Now().AddDate(0, 1, 0) }
		wantIs(w, errOf(firn.OpenCounter(ctx, store, "m", firn.CounterOptions{Now: nextMonth})), firn.ErrClock)
		time.Sleep(time.Until(time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)))
		wantEqual(w, "next month's first", draw(), "202702-001")
	})
}

func TestRecoveringAFamilyKeepsTheSkipOfARecentFailover(t *testing.T) {
	inWorld(t, func(w *world) {
		store, ctx := failingStore{w.process(), new(atomic.Int64)}, w.Context()
		defer firn.WatchEra(store, store.logger()).Close()
		testkit.Check(w, firn.CreateCounter(ctx, store, "y:*", firn.CounterSpec{Pattern: "{member}{yyyy}-{n:3}", Zone: "UTC"}))
		wantFirst := func(name, want string) {
			testkit.Check(w, firn.RecoverFamily(ctx, store, "y:*"))
			counter := testkit.Must(firn.OpenCounter(ctx, store, name, firn.CounterOptions{}))
			defer counter.Close()
			w.wantText(counter, want)
		}
		restore := w.backup()
		wantFirst("y:a", "a2027-001")
		restore()
		store.server.Add(1)
		time.Sleep(time.Minute)
		wantFirst("y:a", "a2027-100")
		time.Sleep(25 * time.Hour)
		wantFirst("y:b", "b2027-001")
	})
}

// Such a member has periods, and no record of its own.
func TestADatedMemberKeepsItsDefinition(t *testing.T) {
	inWorld(t, func(w *world) {
		p, ctx := w.process(), w.Context()
		w.create("t:*", firn.CounterSpec{Pattern: "{member}-{yyyy}{n:6}", Zone: "UTC", Start: 5000})
		w.wantText(p.serials("t:a"), "a-2027005000")
		w.wantText(p.serials("t:b:c"), "b:c-2027005000")
		own := firn.CounterSpec{Pattern: "a-{yyyy}{mm}{n:4}", Zone: "UTC"}
		wantIs(w, firn.CreateCounter(ctx, p, "t:a", own), firn.ErrMismatch)
		w.create("t:unused", own)

		w.create("t:b:*", firn.CounterSpec{Pattern: "{member}/{yyyy}{n:2}", Zone: "UTC"})
		counter, err := firn.OpenCounter(ctx, p, "t:b:c", firn.CounterOptions{})
		if wantIs(w, err, firn.ErrMismatch); err == nil {
			counter.Close() // its numbers are too wide to write
		}
	})
}

func TestADatedFamilyRetiresWithAMemberThatWasBroughtBack(t *testing.T) {
	inWorld(t, func(w *world) {
		p, ctx := w.process(), w.Context()
		w.create("t:*", firn.CounterSpec{Pattern: "{member}-{yyyy}{n:6}", Zone: "UTC"})
		testkit.Check(w, errors.Join(firn.Retire(ctx, p, "t:a"), firn.Unretire(ctx, p, "t:a"), firn.Retire(ctx, p, "t:*")))
		wantIs(w, errOf(firn.Lookup(ctx, p, "t:a")), firn.ErrRetired)
		testkit.Check(w, firn.Unretire(ctx, p, "t:*"))
		w.wantText(p.serials("t:a"), "a-2027000001")
	})
}

func TestPatternsThatACounterRefuses(t *testing.T) {
	for _, c := range []struct {
		name string
		spec firn.CounterSpec
		want string
	}{
		{"c", firn.CounterSpec{Pattern: "{mm}{n}", Zone: "UTC"}, "would repeat"},
		{"c", firn.CounterSpec{Zone: "UTC"}, "only for a pattern"},
		{"c", firn.CounterSpec{Pattern: "{n:3}", Max: 1000}, "up to 999"},
		{"c", firn.CounterSpec{Pattern: "{n:3}", Start: 1000}, "up to 999"},
		{"c", firn.CounterSpec{Pattern: "{member}{n:3}"}, "needs a family"},
		{"c:*", firn.CounterSpec{Pattern: "A{n:3}"}, "add {member}"},
	} {
		store := firntest.NewStore()
		wantError(t, firn.CreateCounter(t.Context(), store, c.name, c.spec), c.want)
		wantEqual(t, "records", len(testkit.Must(store.List(t.Context(), ""))), 0)
	}
}

func TestTextWithoutADate(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("plain", firn.CounterSpec{})
		w.create("t:*", firn.CounterSpec{Pattern: "{member}/{n:2}", Start: 98})
		p := w.process()
		w.wantText(p.serials("plain"), "1")
		for _, want := range []string{"eu:1/98", "eu:1/99"} { // the second has a record of its own
			counter := p.serials("t:eu:1")
			w.wantText(counter, want)
			testkit.Check(w, counter.Close())
		}
		if _, err := p.serials("t:eu:1").NextText(w.Context()); !errors.Is(err, firn.ErrExhausted) {
			w.Errorf("past the width: %v", err)
		}
	})
}
