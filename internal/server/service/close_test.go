package service

import (
	"errors"
	"fmt"
	"log/slog"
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

func (s *Service) closeSpace(space *OpenSpace) error {
	return s.set.CloseIf(func(open *OpenSpace) bool { return open == space })
}

func TestAReopenedMemberWaitsForItsNumbers(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		r.counter("day:*")
		space := r.space("day:1")
		r.wantNext(space, 1)
		synctest.Wait()
		r.faults.Before(testkit.Swap, testkit.Delay(100*time.Millisecond))
		go func() { testkit.Check(r, r.closeSpace(space)) }()
		synctest.Wait() // the numbers are on their way back
		r.faults.Before(testkit.None, nil)
		if u := r.Usage(&r.anyone); len(u) != 1 || u[0].Issued != 1 {
			r.Errorf("while closing, usage = %+v", u)
		}
		r.wantNext(space, 2)
	})
}

func TestUnknownNamesTakeNoPlaces(t *testing.T) {
	withRig(t, Config{MaxSpaces: 5}, func(r *rig) {
		r.faults.Before(testkit.Get, testkit.Delay(time.Millisecond))
		var wg sync.WaitGroup
		ask := func(names int) {
			for i := range names {
				wg.Go(func() { r.wantKind(r.tryOpen(fmt.Sprint("garbage", i)), NotFound) })
			}
			synctest.Wait()
		}
		ask(100)
		r.space("snowflake")
		wg.Wait()

		time.Sleep(2 * time.Second)
		ask(maxOpenings)
		r.wantKind(r.tryOpen("one-more"), Busy)
		r.space("snowflake")
		wg.Wait()
	})
}

func TestOneFamilyCannotShutOthersOut(t *testing.T) {
	withRig(t, Config{MaxSpaces: 7}, func(r *rig) {
		r.counter("greedy:*")
		r.counter("modest:*")
		for i := range 7 {
			r.space(fmt.Sprint("greedy:", i))
		}
		reads := r.faults.Reads.Load()
		r.wantKind(r.tryOpen("greedy:more"), Busy)
		if r.faults.Reads.Load() != reads {
			r.Error("a refusal at the limit read the store")
		}
		r.wantKind(r.tryOpen("unknown"), NotFound)
		for _, name := range []string{"snowflake", "modest:1", "modest:2", "modest:3"} {
			r.space(name)
		}
		r.wantKind(r.tryOpen("modest:4"), Busy)
		var open []int
		for _, u := range r.Usage(&r.anyone) {
			open = append(open, u.Open)
		}
		if want := []int{3, 3, 1}; !slices.Equal(open, want) {
			r.Errorf("open spaces by label = %v, want %v", open, want)
		}
	})
}

func TestADamagedRecordHidesNoOtherSpace(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		r.counter("damaged")
		records, err := r.faults.Inner.List(r.Context(), "")
		testkit.Check(r, err)
		for key, value := range records {
			testkit.Check(r, r.faults.Inner.CompareAndSwap(r.Context(), key, value, []byte("{")))
		}
		r.counter("sound")
		r.directory.waste(wastedReads)
		r.wantNext(r.space("sound"), 1)
	})
}

func TestAKeptSpaceRefusesAnotherDefinition(t *testing.T) {
	withRig(t, Config{}, func(r *rig) {
		r.counter("day:*")
		kept := r.space("day:1")
		testkit.Check(r, r.closeSpace(kept))
		r.faults.Inner = firntest.NewStore()
		testkit.Check(r, firn.CreateSnowflake(r.Context(), r.faults.Inner, "day:1", firn.SnowflakeSpec{}))
		_, err := kept.Reserve(r.Context(), 2)
		r.wantKind(err, Failed)
	})
}

func TestTokenSlipsAreRefused(t *testing.T) {
	long := strings.Repeat(fullToken, 2)
	for _, text := range []string{fullToken + "; #" + limitedToken, limitedToken + "," + long} {
		if _, err := ParseTokens(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

// In real time and threads, callers keep their spaces while those are closed
// under them, and at last the service is. No number may be skipped or miscounted.
func TestClosingRacesWithCallers(t *testing.T) {
	store := firntest.NewStore()
	if err := firn.CreateCounter(t.Context(), store, "day:*", firn.CounterSpec{}); err != nil {
		t.Fatal(err)
	}
	s := New(store, Config{IdleTimeout: time.Millisecond, Logger: slog.New(slog.DiscardHandler)})
	var wg sync.WaitGroup
	drawn := make([]firn.ID, 4)
	for i := range drawn {
		wg.Go(func() {
			kept, err := s.Space(t.Context(), &s.anyone, fmt.Sprint("day:", i))
			for n := 0; err == nil; n++ {
				space := kept
				if n%2 == 0 {
					if space, err = s.Space(t.Context(), &s.anyone, kept.Definition.Name); err != nil {
						break
					}
					kept = space
				}
				var id firn.ID
				if id, err = space.Next(t.Context()); err == nil && id != drawn[i]+1 {
					err = fmt.Errorf("%d follows %d", id, drawn[i])
				}
				drawn[i] = max(drawn[i], id)
			}
			if KindOf(err) != Unavailable {
				t.Error(err)
			}
		})
	}
	var errs error
	for end := time.Now().Add(300 * time.Millisecond); time.Now().Before(end); {
		errs = errors.Join(errs, s.set.CloseIf(func(*OpenSpace) bool { return true }))
	}
	if err := errors.Join(errs, s.Close()); err != nil {
		t.Error(err)
	}
	wg.Wait()
	var total firn.ID
	for _, last := range drawn {
		total += last
	}
	if u := s.Usage(&s.anyone); len(u) != 1 || u[0].Issued != uint64(total) || s.places.inUse() != 0 {
		t.Errorf("%d numbers were drawn; %d places are taken, and usage = %+v", total, s.places.inUse(), u)
	}
}
