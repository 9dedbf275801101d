package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

type socket struct{ closed atomic.Bool }

func (s *socket) Close() error {
	s.closed.Store(true)
	return nil
}

func withTwoTokens(t *testing.T, config Config, test func(r *rig, greedy, modest *Access)) {
	config.Tokens = testkit.Must(ParseTokens(fullToken + ";" + limitedToken))
	withRig(t, config, func(r *rig) {
		test(r, testkit.Must(r.Authenticate(fullToken)), testkit.Must(r.Authenticate(limitedToken)))
	})
}

func TestConnectionsEvenOut(t *testing.T) {
	for _, strangers := range []bool{false, true} {
		withTwoTokens(t, Config{MaxConnections: 10}, func(r *rig, greedy, modest *Access) {
			if strangers {
				greedy = nil
			}
			connect := func(access *Access, n int) (admitted []*socket) {
				for range n {
					if s := new(socket); r.Connect(s).Admit(access) == nil {
						admitted = append(admitted, s)
					}
				}
				return admitted
			}
			first, second := connect(greedy, 2*MaxSurplus), connect(modest, 10)
			if len(first) != 10 || len(second) != 5 || len(connect(greedy, 1)) != 0 || r.Connections() != 10 {
				r.Errorf("%d were admitted, then %d, and %d are counted", len(first), len(second), r.Connections())
			}
			time.Sleep(2 * SurplusLife)
			for i, s := range slices.Concat(first, second) {
				if s.closed.Load() != (i < 5) {
					r.Errorf("connection %d: closed = %v", i, s.closed.Load())
				}
			}
		})
	}
}

func TestBatchesThatWaitForTheClockGiveWay(t *testing.T) {
	withTwoTokens(t, Config{}, func(r *rig, greedy, modest *Access) {
		excel, fast := r.space("excel"), r.space("snowflake")
		var wg sync.WaitGroup
		for range 32 {
			wg.Go(func() {
				if b, err := excel.DrawFor(r.Context(), greedy, nil, Request{Count: MaxBatch}); err == nil {
					b.Release()
				} else if errors.Is(err, context.Canceled) {
					r.Error(err)
				}
			})
		}
		synctest.Wait()
		start := time.Now()
		if _, err := fast.DrawFor(r.Context(), modest, nil, Request{Count: MaxBatch}); err != nil || time.Since(start) > patience {
			r.Errorf("after %v: %v", time.Since(start), err)
		}
		wg.Wait()
	})
}

func TestOpenSpacesEvenOut(t *testing.T) {
	withTwoTokens(t, Config{MaxSpaces: 10}, func(r *rig, greedy, modest *Access) {
		r.counter("day:*")
		open := func(access *Access, prefix string) (opened int) {
			for i := range 20 {
				if _, err := r.Space(r.Context(), access, fmt.Sprint(prefix, i)); err == nil {
					opened++
				}
			}
			return opened
		}
		if first, second := open(greedy, "day:a"), open(modest, "day:b"); first != 10 || second != 5 || len(r.spaces()) != 10 {
			r.Errorf("%d were opened, then %d, and %d are open", first, second, len(r.spaces()))
		}
	})
}

func TestOpeningsGiveWay(t *testing.T) {
	withTwoTokens(t, Config{}, func(r *rig, greedy, modest *Access) {
		r.faults.Before(testkit.Get, testkit.Delay(time.Millisecond))
		var wg sync.WaitGroup
		for i := range maxOpenings + 10 {
			wg.Go(func() { _, _ = r.Space(r.Context(), greedy, fmt.Sprint("garbage", i)) })
		}
		synctest.Wait()
		_, err := r.Space(r.Context(), modest, "snowflake")
		testkit.Check(r, err)
		wg.Wait()
	})
}

func TestNoCallerOutwaitsTheLimit(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		space, start := r.space("excel"), time.Now()
		var wg sync.WaitGroup
		for range 500 {
			wg.Go(func() { _, _ = space.Draw(r.Context(), 1000) })
			wg.Go(func() { _, _ = space.Next(r.Context()) })
		}
		wg.Wait()
		if took, failed := time.Since(start), r.Refusals()[Unavailable]; took != MaxWait || failed == 0 {
			r.Errorf("the last answer took %v, and %d failed", took, failed)
		}
	})
}

func TestACallerWhoLeavesIsNoFailure(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		testkit.Check(r, firn.CreateCounter(r.Context(), r.faults.Inner, "ordered", firn.CounterSpec{Ordered: true}))
		space := r.space("ordered")
		r.faults.Before(testkit.All, testkit.Delay(time.Second))
		ctx, leave := context.WithCancel(r.Context())
		time.AfterFunc(time.Millisecond, leave)
		_, drawing := space.Next(ctx)
		_, large := space.Draw(ctx, MaxBatch)
		_, opening := r.Space(ctx, &r.anyone, "snowflake")
		for _, err := range []error{drawing, large, opening} {
			if !errors.Is(err, context.Canceled) || errors.Is(err, firn.ErrUnavailable) {
				r.Errorf("error = %v", err)
			}
		}
		if got := r.Refusals(); got[Unavailable]+got[Busy] != 0 {
			r.Errorf("refusals = %v", got)
		}
	})
}

func TestProbesShareAWrite(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		for range 1000 {
			testkit.Check(r, r.Ready(r.Context()))
			time.Sleep(10 * time.Millisecond)
		}
		if writes := r.faults.Writes.Load(); writes > 12 {
			r.Errorf("%d writes in 10 s", writes)
		}
		r.faults.Fail(testkit.Swap)
		time.Sleep(2 * time.Second)
		if r.Ready(r.Context()) == nil {
			r.Error("it is ready, though no write succeeds")
		}
	})
}

func TestTheHoldsApply(t *testing.T) {
	withRig(t, Config{MinHold: time.Hour, MaxHold: time.Hour}, func(r *rig) {
		if left := r.space("snowflake").source.Status().HoldLeft; left < 59*time.Minute {
			r.Errorf("%v are held", left)
		}
	})
}

func TestEveryLineEndPartsTokens(t *testing.T) {
	for _, end := range []string{"\n", "\r", "\r\n", "\r\r\n", "\u2028", "\n\ufeff"} {
		tokens, err := ParseTokens("# ours" + end + fullToken + end + limitedToken + " js53" + end)
		if err != nil || tokens.Len() != 2 {
			t.Errorf("%q: %v", end, err)
		}
	}
}
