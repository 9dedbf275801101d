package service

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

// A rig is a service in a bubble, over a store that counts reads and can fail.
type rig struct {
	*testing.T
	*Service
	faults *testkit.Store
}

func withRig(t *testing.T, config Config, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)))
		r := &rig{T: t, faults: testkit.Wrap(firntest.NewStore())}
		config.Logger = slog.New(slog.DiscardHandler)
		r.Service = New(r.faults, config)
		defer r.Close()
		test(r)
	})
}

func (r *rig) counter(name string) {
	testkit.Check(r, firn.CreateCounter(r.Context(), r.faults.Inner, name, firn.CounterSpec{}))
}

func (r *rig) tryOpen(name string) error {
	_, err := r.Space(r.Context(), &r.anyone, name)
	return err
}

func (r *rig) space(name string) *OpenSpace {
	r.Helper()
	space, err := r.Space(r.Context(), &r.anyone, name)
	testkit.Check(r, err)
	return space
}

func (r *rig) wantNext(space *OpenSpace, want firn.ID) {
	r.Helper()
	if id, err := space.Next(r.Context()); id != want || err != nil {
		r.Errorf("Next = %d, %v; want %d", id, err, want)
	}
}

func (r *rig) wantKind(err error, want Kind) {
	r.Helper()
	if err == nil || KindOf(err) != want {
		r.Errorf("error = %v (%v), want %v", err, KindOf(err), want)
	}
}

func TestSpacesOpenOnceAndAtOnce(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		r.wantKind(r.tryOpen("invoices"), NotFound)
		r.wantKind(r.tryOpen("a/b"), Invalid)
		r.wantKind(r.tryOpen("baidu"), Exhausted)
		r.counter("invoices")
		var wg sync.WaitGroup
		for range 100 {
			wg.Go(func() {
				_, err := r.space("invoices").Next(r.Context())
				testkit.Check(r, err)
			})
		}
		wg.Wait()
		r.wantNext(r.space("invoices"), 101)
		if r.space("snowflake").FitsJS() || !r.space("js53").FitsJS() || !r.space("invoices").FitsJS() {
			r.Error("FitsJS is wrong")
		}
		testkit.Check(r, r.Close())
		if status, err := firn.Lookup(r.Context(), r.faults.Inner, "invoices"); status.Next != 102 {
			r.Errorf("after Close, the store's next is %d, %v", status.Next, err)
		}
		r.wantKind(r.tryOpen("invoices"), Unavailable)
	})
}

func TestUnknownNamesCostLittle(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		for i := range 30_000 {
			r.wantKind(r.tryOpen(fmt.Sprint("no:such:", i)), NotFound)
			if i == 10_000 {
				r.counter("new:*")
			}
			if i == 25_000 {
				r.wantNext(r.space("new:1"), 1)
			}
			time.Sleep(100 * time.Microsecond)
		}
		if reads := r.faults.Reads.Load(); reads > 4*wastedReads || len(r.openings.answers) > 0 || len(r.Usage(&r.anyone)) != 1 {
			r.Errorf("%d reads in 3 s, %d openings, usage %v", reads, len(r.openings.answers), r.Usage(&r.anyone))
		}
	})
}

func TestMembersShareALabelAndCloseWhenIdle(t *testing.T) {
	withRig(t, Config{MaxSpaces: 3}, func(r *rig) {
		r.counter("day:*")
		r.counter("plain:one")
		kept := r.space("day:1")
		for _, name := range []string{"day:1", "day:2", "plain:one"} {
			r.wantNext(r.space(name), 1)
		}
		r.wantKind(r.tryOpen("day:3"), Busy)
		time.Sleep(2 * DefaultIdleTimeout)
		r.wantNext(r.space("day:3"), 1)
		r.wantNext(kept, 2)
		var got []string
		for _, u := range r.Usage(&r.anyone) {
			got = append(got, fmt.Sprint(u.Space, " ", u.Kind, " ", u.Open, u.Issued))
		}
		if want := "day:* family 2 4, plain:one counter 1 1"; strings.Join(got, ", ") != want {
			r.Errorf("usage = %q, want %q", got, want)
		}
	})
}

func TestLimits(t *testing.T) {
	withRig(t, Config{MaxConnections: 1}, func(r *rig) {
		first, second := r.Connect(new(socket)), r.Connect(new(socket))
		testkit.Check(r, first.Admit(&r.anyone))
		r.wantKind(second.Admit(&r.anyone), Busy)
		first.Disconnect()
		testkit.Check(r, second.Admit(&r.anyone))

		r.counter("c")
		space := r.space("c")
		for _, n := range []int64{0, -1, MaxBatch + 1} {
			_, err := space.Draw(r.Context(), n)
			r.wantKind(err, Invalid)
		}
		_, err := r.space("js53").Reserve(r.Context(), 2)
		r.wantKind(err, Invalid)

		var unread []*Batch
		for range 16 {
			b, err := space.Draw(r.Context(), MaxBatch)
			testkit.Check(r, err)
			unread = append(unread, b)
		}
		_, err = space.Draw(r.Context(), MaxBatch)
		r.wantKind(err, Busy)
		_, err = space.Draw(r.Context(), smallBatch)
		testkit.Check(r, err)
		unread[0].Release()
		b, err := space.Draw(r.Context(), 70_000)
		if err != nil || len(b.IDs) != 70_000 || b.IDs[0] != 16*MaxBatch+smallBatch+1 {
			r.Errorf("after a release: %v", err)
		}
		if got := r.Refusals(); got[Busy] != 2 || got[Invalid] != 4 {
			r.Errorf("refusals = %v", got)
		}
	})
}

func TestReadyFailsOnlyWhenNothingCanBeIssued(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		wantReady := func(when string, want bool) {
			time.Sleep(2 * time.Second)
			if err := r.Ready(r.Context()); (err == nil) != want {
				r.Errorf("%s: %v", when, err)
			}
		}
		wantReady("at first", true)
		r.faults.Fail(testkit.All)
		wantReady("with no store and no hold", false)
		r.faults.Fail(testkit.None)
		r.space("snowflake")
		r.faults.Fail(testkit.All)
		wantReady("within the hold", true)
		time.Sleep(time.Minute)
		wantReady("after the hold", false)
		r.faults.Fail(testkit.None)
		wantReady("after the outage", true)
		r.Drain()
		wantReady("while stopping", false)
	})
}

const (
	fullToken    = "0123456789abcdef"
	limitedToken = "fedcba9876543210"
)

func TestTokens(t *testing.T) {
	tokens, err := ParseTokens("\ufeff# ours; all of it\r\n" + fullToken + "\r\n\r\n " + limitedToken + "\tjs53, day:*\r\n")
	testkit.Check(t, err)
	withRig(t, Config{Tokens: tokens}, func(r *rig) {
		for _, token := range []string{"", fullToken + "0"} {
			_, err := r.Authenticate(token)
			r.wantKind(err, Unauthenticated)
		}
		r.counter("day:*")
		r.space("snowflake")
		full, _ := r.Authenticate(fullToken)
		limited, _ := r.Authenticate(limitedToken)
		for name, want := range map[string]bool{"js53": true, "day:1": true, "js53-fleet": false, "snowflake": false, "unknown": false} {
			_, err := r.Space(r.Context(), limited, name)
			_, inspecting := r.Inspect(r.Context(), limited, name)
			if want {
				testkit.Check(r, errors.Join(err, inspecting))
			} else {
				r.wantKind(err, Forbidden)
				r.wantKind(inspecting, Forbidden)
			}
		}
		_, err := r.Space(r.Context(), nil, "js53")
		r.wantKind(err, Unauthenticated)
		listed, _ := r.List(r.Context(), limited)
		if len(r.Usage(limited)) != 2 || len(r.Usage(full)) != 3 || len(listed) != 2 || limited.Unlimited() {
			r.Errorf("a limited token sees %v and %v", r.Usage(limited), listed)
		}
	})
}

func FuzzParseTokens(f *testing.F) {
	for _, text := range []string{"", "short", fullToken + ";" + fullToken, fullToken + " a/b", `"` + fullToken + `"`, fullToken + " *"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tokens, err := ParseTokens(text)
		if err != nil && strings.Contains(err.Error(), fullToken) {
			t.Errorf("the error has the token: %v", err)
		}
		if s := (&Service{config: Config{Tokens: tokens}}); err == nil {
			if _, err := s.Authenticate(""); err == nil {
				t.Error("no token at all is accepted")
			}
		}
	})
}
