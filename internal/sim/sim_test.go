package sim

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
)

var (
	firstSeed = flag.Uint64("from", 1, "the first seed")
	seedCount = flag.Uint64("seeds", 1000, "how many seeds to run; -short runs a fifth of them")
	oneSeed   = flag.Uint64("seed", 0, "run only this seed, and log its trace even if it passes")
)

const (
	// From this many seeds on, a run must reach every path that actors list.
	seedsForEveryPath = 1000
	mostFailures      = 5
)

func seedsToRun() uint64 {
	if testing.Short() {
		return max(*seedCount/5, 1)
	}
	return *seedCount
}

// populate plans a world's actors.
func populate(w *world) {
	s := newSnowflake(w)
	addGenerators(s)
	w.addRaiser(s.raise)

	kind := pick(w.dice, "blocks", "blocks", "ordered", "shuffled")
	for _, c := range newCounters(w, kind == "ordered", kind == "shuffled") {
		addUsers(c, w.dice.between(1, 3))
		w.addRaiser(c.raise)
	}
	addBackfillers(s)
}

func requiredPaths() []path {
	return slices.Concat(storePaths(), processPaths(), generatorPaths(), raiserPaths(), counterPaths(), counterRaiserPaths(), backfillPaths())
}

func TestSimulation(t *testing.T) { runSeeds(t, populate, requiredPaths()) }

// runSeeds runs the seeds that the flags ask for.
func runSeeds(t *testing.T, populate func(*world), required []path) {
	first, count := *firstSeed, seedsToRun()
	if *oneSeed != 0 {
		first, count = *oneSeed, 1
	}
	seedsByPath, ids, failures := map[path]int{}, 0, 0
	for seed := first; seed < first+count; seed++ {
		w := simulate(t, seed, populate)
		ids += w.ids
		for p := range w.reached {
			seedsByPath[p]++
		}
		if w.failure != "" {
			t.Error(w.report(w.failure))
			if failures++; failures == mostFailures {
				t.FailNow()
			}
		} else if *oneSeed != 0 {
			t.Log(w.report("passed"))
		}
	}
	t.Logf("checked %d IDs in %d seeds; seeds by path:", ids, count)
	for _, p := range slices.Sorted(maps.Keys(seedsByPath)) {
		t.Logf("%7d  %s", seedsByPath[p], p)
	}
	for _, p := range required {
		if count >= seedsForEveryPath && seedsByPath[p] == 0 {
			t.Errorf("no seed reached %q", p)
		}
	}
}

func TestFailureCarriesItsTrace(t *testing.T) {
	w := simulate(t, 1, func(w *world) {
		populate(w)
		w.after(w.calm, func() { w.failf("a planted fault") })
	})
	report := w.report(w.failure)
	for _, want := range []string{" layout ", " starts: ", " sets ", " issues ", "FAILED: a planted fault", "\nseed 1: at "} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %q", want)
		}
	}
}

// simulate runs one seed, and returns its world.
func simulate(t *testing.T, seed uint64, populate func(*world)) (w *world) {
	// The bubble panics if a goroutine is stuck, or outlives Close.
	defer func() {
		if cause := recover(); cause != nil {
			t.Error(w.report(fmt.Sprint(cause)))
			panic(cause)
		}
	}()
	synctest.Test(t, func(t *testing.T) {
		cryptotest.SetGlobalRandom(t, seed)
		w = newWorld(seed)
		populate(w)
		w.run()
	})
	return w
}
