package firn_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

func (w *world) create(name string, spec firn.CounterSpec) {
	testkit.Check(w, firn.CreateCounter(w.Context(), w.store.Load(), name, spec))
}

func (p *process) tryCounter(name string) (*firn.Counter, error) {
	c, err := firn.OpenCounter(p.Context(), p, name, firn.CounterOptions{Logger: p.logger()})
	if err == nil {
		p.Cleanup(func() { c.Close() })
	}
	return c, err
}

func (p *process) counter(name string) *firn.Counter { return testkit.Must(p.tryCounter(name)) }

// wantNext checks the numbers that single calls of Next give.
func wantNext(t testing.TB, c *firn.Counter, want ...firn.ID) {
	t.Helper()
	for _, id := range want {
		wantEqual(t, "next", testkit.Must(c.Next(t.Context())), id)
	}
}

func count(from, to firn.ID) (ids []firn.ID) {
	for id := from; id <= to; id++ {
		ids = append(ids, id)
	}
	return ids
}

func TestCounterUnderConcurrentCallersIsDense(t *testing.T) {
	store := firntest.NewStore()
	testkit.Check(t, firn.CreateCounter(t.Context(), store, "c", firn.CounterSpec{}))
	c := testkit.Must(firn.OpenCounter(t.Context(), store, "c", firn.CounterOptions{}))
	hammer(t, c)
	wantNext(t, c, firn.ID(c.Status().Issued+1))
	if n := testing.AllocsPerRun(10_000, func() { testkit.Must(c.Next(t.Context())) }); n != 0 {
		t.Errorf("%v allocations per number", n)
	}
	testkit.Check(t, c.Close())
}

func TestCloseGivesBackWhatIsUnused(t *testing.T) {
	for _, spec := range []firn.CounterSpec{{}, {Ordered: true}} {
		inWorld(t, func(w *world) {
			w.create("c", spec)
			c := w.process().counter("c")
			wantNext(w, c, count(1, 27)...)
			testkit.Check(w, c.Close())
			wantIs(w, errOf(c.Next(w.Context())), firn.ErrClosed)

			c = w.process().counter("c")
			if !slices.Equal(draw(w, c, 10_000), count(28, 10_027)) {
				w.Error("10,000 numbers in one call are not 28 to 10,027")
			}
			synctest.Wait()
			testkit.Check(w, c.Close())
			wantEqual(w, "next in the store", w.inspect("c").Next, 10_028)
		})
	}
}

func TestCloseGivesBackOnlyItsLatestSeries(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("c", firn.CounterSpec{})
		a, b := w.process().counter("c"), w.process().counter("c")
		wantNext(w, a, count(1, 60)...) // A fetches ahead, beyond B's block
		wantNext(w, b, 101)
		synctest.Wait()
		reserved := w.inspect("c").Next
		testkit.Check(w, b.Close())
		wantEqual(w, "next after B closed", w.inspect("c").Next, reserved)
		testkit.Check(w, a.Close())
		wantEqual(w, "next after A closed", w.inspect("c").Next, 201)
	})
}

func TestCloseCannotUndoARaise(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("c", firn.CounterSpec{})
		c := w.process().counter("c")
		testkit.Check(w, firn.Raise(w.Context(), w.process(), "c", 50)) // below the mark
		wantNext(w, c, 1)
		testkit.Check(w, c.Close())
		wantNext(w, w.process().counter("c"), 101)
	})
}

func TestStartIncrementAndMax(t *testing.T) {
	for _, ordered := range []bool{false, true} {
		inWorld(t, func(w *world) {
			w.create("even", firn.CounterSpec{Start: 2, Increment: 2, Max: 11, Ordered: ordered})
			c := w.process().counter("even")
			wantNext(w, c, 2)
			wantError(w, c.Fill(w.Context(), make([]firn.ID, 5)), "asks for 5", "4 remain", "max, 11")
			wantIs(w, errOf(c.Reserve(w.Context(), math.MaxInt64)), firn.ErrExhausted)
			wantError(w, errOf(c.Reserve(w.Context(), 0)), "1 or more")
			wantEqual(w, "left", w.inspect("even").Left, 4)
			block := testkit.Must(c.Reserve(w.Context(), 3))
			wantEqual(w, "block", fmt.Sprint(block, block.Last()), "{4 2 3} 8")
			wantNext(w, c, 10)
			wantIs(w, errOf(c.Next(w.Context())), firn.ErrExhausted)
			wantIs(w, errOf(w.process().counter("even").Next(w.Context())), firn.ErrExhausted)

			w.create("all", firn.CounterSpec{Max: math.MaxInt64, Ordered: ordered})
			c = w.process().counter("all")
			wantEqual(w, "last", testkit.Must(c.Reserve(w.Context(), math.MaxInt64-1)).Last(), math.MaxInt64-1)
			wantNext(w, c, math.MaxInt64)
			wantIs(w, errOf(c.Next(w.Context())), firn.ErrExhausted)
		})
	}
}

func TestNumbersGivenBackAreFoundBeforeRefusing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("c", firn.CounterSpec{Max: 100_000})
		a, b := w.process().counter("c"), w.process().counter("c")
		wantIs(w, a.Fill(w.Context(), make([]firn.ID, 100_000)), firn.ErrExhausted)
		testkit.Check(w, b.Close())
		wantEqual(w, "last", draw(w, a, 100_000)[99_999], 100_000)
	})
}

func TestBadCounters(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		create := func(name string, spec firn.CounterSpec) error { return firn.CreateCounter(w.Context(), p, name, spec) }
		wantError(w, create("c", firn.CounterSpec{Increment: -1}), "increment -1")
		wantError(w, create("c", firn.CounterSpec{Start: -1}), "start -1")
		wantError(w, create("c", firn.CounterSpec{Start: 1e15}), "under start")
		wantError(w, create("c", firn.CounterSpec{Ordered: true, Shuffled: true}), "choose one")
		wantError(w, create("c*", firn.CounterSpec{}), "a name has")
		wantIs(w, errOf(p.tryCounter("c")), firn.ErrNotFound)
		wantEqual(w, "writes", p.writes.Load(), 0)

		testkit.Check(w, create("orders", firn.CounterSpec{}))
		testkit.Check(w, create("orders", firn.CounterSpec{Start: 1, Max: firn.DefaultCounterMax}))
		wantError(w, create("orders", firn.CounterSpec{Start: 5}), "start 1", "not start 5")
		wantError(w, errOf(p.tryOpen(w.Context(), firn.Options{})), "is a counter")
		wantError(w, firn.Raise(w.Context(), p, "orders", 1e15), "max")
		wantError(w, firn.RaiseBy(w.Context(), p, "orders", 0), "use 1 to")
		testkit.Check(w, firn.CreateSnowflake(w.Context(), p, "s", firn.SnowflakeSpec{}))
		wantError(w, errOf(p.tryCounter("s")), "is a snowflake")
		wantError(w, create("s", firn.CounterSpec{}), "is a snowflake")
		wantError(w, firn.RaiseBy(w.Context(), p, "s", 5), "is a snowflake")
	})
}

func TestFamilies(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.process()
		w.create("order:*", firn.CounterSpec{Start: 10})
		w.create("order:eu:*", firn.CounterSpec{Start: 500})
		wantEqual(w, "an unused member's next", w.inspect("order:a").Next, 10)
		wantNext(w, p.counter("order:20270102"), 10, 11)
		wantNext(w, p.counter("order:20270103"), 10)
		wantNext(w, p.counter("order:20270103"), 110)
		wantNext(w, p.counter("order:us:1"), 10)
		wantNext(w, p.counter("order:eu:1"), 500)
		testkit.Check(w, firn.Raise(w.Context(), p, "order:new", 70))
		wantNext(w, p.counter("order:new"), 71)
		for _, name := range []string{"order", "order:", "orders:1", "Order:1"} {
			wantIs(w, errOf(p.tryCounter(name)), firn.ErrNotFound)
		}
		wantError(w, errOf(p.tryCounter("order:*")), "members")
		wantEqual(w, "family", w.inspect("order:*").Family, true)

		w.create("secret:*", firn.CounterSpec{Shuffled: true})
		if testkit.Must(p.counter("secret:a").Next(w.Context())) == testkit.Must(p.counter("secret:b").Next(w.Context())) {
			w.Error("two members share a key")
		}
	})
}

func TestReserveKeepsNumbersRising(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("c", firn.CounterSpec{})
		a := w.process().counter("c")
		w.process().counter("c") // takes 101 to 200
		wantEqual(w, "from the front", testkit.Must(a.Reserve(w.Context(), 20)), firn.Block{First: 1, Increment: 1, Count: 20})
		wantEqual(w, "past the stock", testkit.Must(a.Reserve(w.Context(), 90)).First, 201)
		wantNext(w, a, 291)
	})
}

func TestShuffled(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("c", firn.CounterSpec{Start: 1000, Max: 9999, Shuffled: true})
		var ids []firn.ID
		for len(ids) < 9000 {
			c, batch := w.process().counter("c"), make([]firn.ID, 899)
			testkit.Check(w, c.Fill(w.Context(), batch))
			ids = append(append(ids, batch...), testkit.Must(c.Next(w.Context())))
			wantError(w, errOf(c.Reserve(w.Context(), 2)), "shuffled")
			testkit.Check(w, c.Close())
		}
		rises := 0
		for i := range ids[1:] {
			if ids[i+1] > ids[i] {
				rises++
			}
		}
		if slices.Sort(ids); !slices.Equal(ids, count(1000, 9999)) || rises < 4200 || rises > 4800 {
			w.Errorf("not each number once in random order: %d rises", rises)
		}
		wantError(w, firn.Raise(w.Context(), w.process(), "c", 5), "shuffled")
		_, key, _ := strings.Cut(string(testkit.Must(w.process().Get(w.Context(), "space/c"))), `"key":"`)
		if report := fmt.Sprintf("%#v %+v", w.inspect("c"), w.process().counter("c")); strings.Contains(report, key[:32]) {
			w.Errorf("the key shows in %s", report)
		}
	})
}

func TestStockAdaptsToTheLoad(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("c", firn.CounterSpec{})
		p := w.process()
		p.latency.Store(int64(50 * time.Millisecond))
		c := p.counter("c")
		wantEqual(w, "first block", c.Status().Stock, 100)
		steady := func(d time.Duration) { // 1,000 a second
			for range d / (20 * time.Millisecond) {
				draw(w, c, 20)
				time.Sleep(20 * time.Millisecond)
			}
		}
		steady(5 * time.Minute)
		if s := c.Status(); s.Stock < 580_000 || s.Stock > 1_200_000 || s.HoldLeft < 9*time.Minute || p.writes.Load() > 20 {
			w.Errorf("after %d writes: %+v", p.writes.Load(), s)
		}
		p.cut.Store(true)
		steady(9 * time.Minute)
		p.cut.Store(false)
		steady(time.Minute)
		if s := c.Status(); s.Waits > 0 || s.Stock < 500_000 || s.Err != nil {
			w.Errorf("after an outage: %+v", s)
		}
	})
}

func TestSmallCountersAreSharedSparingly(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("c", firn.CounterSpec{Max: 20_000})
		c := w.process().counter("c")
		wantEqual(w, "first block", c.Status().Stock, 20)
		draw(w, c, 5000)
		synctest.Wait()
		if stock := c.Status().Stock; stock > 40 {
			w.Errorf("stock = %d", stock)
		}
	})
}

func TestCounterOutageAndLostReplies(t *testing.T) {
	for _, spec := range []firn.CounterSpec{{}, {Ordered: true}} {
		inWorld(t, func(w *world) {
			w.create("c", spec)
			p := w.process()
			c := p.counter("c")
			p.loseReplies.Store(1 << 30)
			err := c.Fill(w.Context(), make([]firn.ID, 500))
			wantIs(w, err, firn.ErrUnavailable)
			wantError(w, err, "reply was lost")
			wantIs(w, c.Fill(within(w, time.Second), make([]firn.ID, 500)), context.DeadlineExceeded)
			p.loseReplies.Store(3)
			if !slices.Equal(draw(w, c, 600), count(1, 600)) {
				w.Error("failed calls used numbers up")
			}
		})
	}
}

func TestOrderedCallersShareWrites(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("c", firn.CounterSpec{Ordered: true})
		p := w.process()
		p.latency.Store(int64(time.Millisecond))
		a, b := p.counter("c"), w.process().counter("c")
		wantNext(w, a, 1)
		wantNext(w, b, 2)
		wantIs(w, errOf(a.Next(within(w, time.Microsecond))), context.DeadlineExceeded)
		time.Sleep(time.Second) // A is left with 3, which is too low once B has 4
		wantNext(w, b, 4)
		wantNext(w, a, 5)

		var wg sync.WaitGroup
		for range 64 {
			wg.Go(func() {
				for range 50 {
					testkit.Must(a.Next(w.Context()))
				}
			})
		}
		wg.Wait()
		wantNext(w, b, 6+64*50)
		if writes := p.writes.Load(); writes > 110 {
			w.Errorf("%d writes for 50 calls by each of 64 callers", writes)
		}
	})
}

func TestRestoredCounterRefusesUntilRaised(t *testing.T) {
	notices := map[string]func(*world, *firn.Counter) error{
		"fetching": func(w *world, c *firn.Counter) error { return c.Fill(w.Context(), make([]firn.ID, 1e6)) },
		"closing after a fetch": func(w *world, c *firn.Counter) error {
			wantIs(w, c.Fill(w.Context(), make([]firn.ID, 1e6)), firn.ErrRewound)
			return c.Close()
		},
		"idling": func(_ *world, c *firn.Counter) error {
			time.Sleep(31 * time.Second)
			return c.Status().Err
		},
		"closing": func(_ *world, c *firn.Counter) error { return c.Close() },
	}
	for how, notice := range notices {
		for _, spec := range []firn.CounterSpec{{}, {Ordered: true}} {
			inWorld(t, func(w *world) {
				w.create("c", spec)
				p := w.process()
				c := p.counter("c")
				draw(w, c, 11)
				testkit.Check(w, c.Close())
				restore := w.backup()
				c = p.counter("c")
				wantNext(w, c, count(12, 337)...)
				synctest.Wait()
				restore()

				err := notice(w, c)
				wantIs(w, err, firn.ErrRewound)
				wantError(w, err, "at least 337")
				p.wantLog("level=ERROR")
				wantEqual(w, "rewinds", c.Status().Rewinds, 1)
				wantIs(w, errOf(w.process().tryCounter("c")), firn.ErrRewound)
				wantEqual(w, "rewound", w.inspect("c").Rewound, true)
				if strings.HasPrefix(how, "closing") {
					testkit.Check(w, firn.Raise(w.Context(), p, "c", 337))
					c = p.counter("c")
				} else {
					wantIs(w, errOf(c.Next(w.Context())), firn.ErrRewound)
					testkit.Check(w, firn.Raise(w.Context(), p, "c", 337))
				}
				wantNext(w, c, 338)
			})
		}
	}
}

func TestLostStoreDoesNotRestartACounter(t *testing.T) {
	inWorld(t, func(w *world) {
		wipe := w.backup()
		w.create("c", firn.CounterSpec{Ordered: true})
		c := w.process().counter("c")
		draw(w, c, 5)
		wipe()
		wantIs(w, errOf(w.process().tryCounter("c")), firn.ErrNotFound)
		wantIs(w, errOf(c.Next(w.Context())), firn.ErrRewound)
		testkit.Check(w, firn.RaiseBy(w.Context(), w.process(), "c", 100))
		wantNext(w, c, 106)
	})
}

func TestCounterRecoversOnlyOnceAWriteSucceeds(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("c", firn.CounterSpec{Ordered: true})
		p := w.process()
		c := p.counter("c")
		p.loseReplies.Store(1 << 30) // reads go on working
		wantIs(w, errOf(c.Next(w.Context())), firn.ErrUnavailable)
		time.Sleep(time.Minute)
		wantIs(w, c.Status().Err, firn.ErrUnavailable)
		p.loseReplies.Store(0)
		time.Sleep(2 * time.Second)
		wantEqual(w, "error", c.Status().Err, nil)
		wantNext(w, c, 1)
	})
}

func TestACrashSkipsAtMostFourTimesWhatWasIssued(t *testing.T) {
	for seed := range uint64(40) {
		inWorld(t, func(w *world) {
			w.create("c", firn.CounterSpec{})
			counter, random := w.process().counter("c"), rand.New(rand.NewPCG(seed, 0))
			var drawn, issued uint64
			for range 30 {
				n := 1 + random.Int64N(1<<random.IntN(18))
				if random.IntN(4) == 0 {
					testkit.Must(counter.Reserve(w.Context(), n))
				} else {
					drawn += uint64(len(draw(w, counter, int(n))))
				}
				issued += uint64(n)
				time.Sleep(time.Duration(1 + random.Int64N(1<<random.IntN(36))))
				if skipped := w.inspect("c").Taken - issued; skipped > max(4*drawn, 100) {
					w.Fatalf("seed %d: a crash would skip %d, after %d were drawn", seed, skipped, drawn)
				}
			}
		})
	}
}

func TestACancelledCallBlamesOnlyItsContext(t *testing.T) {
	inWorld(t, func(w *world) {
		w.create("c", firn.CounterSpec{Ordered: true})
		p := w.process()
		counter := p.counter("c")
		p.latency.Store(int64(time.Second))
		ctx, cancel := context.WithCancel(w.Context())
		time.AfterFunc(time.Millisecond, cancel)
		for _, err := range []error{errOf(counter.Next(ctx)), errOf(counter.Next(ctx)), errOf(p.tryOpen(ctx, firn.Options{}))} {
			if !errors.Is(err, context.Canceled) || errors.Is(err, firn.ErrUnavailable) {
				w.Errorf("error = %v", err)
			}
		}
	})
}

func TestALostMemberShufflesAsBeforeWhetherCreatedOrOpened(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := firn.CounterSpec{Max: 999, Shuffled: true}
		w.create("f:*", spec)
		restore, p := w.backup(), w.process()
		take := func() []firn.ID {
			counter, ids := testkit.Must(p.tryCounter("f:a")), make([]firn.ID, 400)
			testkit.Check(w, errors.Join(counter.Fill(w.Context(), ids), counter.Close()))
			return ids
		}
		w.create("f:a", spec)
		before := take()
		restore()
		testkit.Check(w, firn.Recover(w.Context(), p, 500))
		wantDistinct(w, before, take())
	})
}
