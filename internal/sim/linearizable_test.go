package sim

import (
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/firnid/firn"
)

// sequence is a counter that serves one call at a time. Its state is the highest
// number given or raised above. It may leave gaps, so a failed call, whether or
// not it took effect, can be left out of a history.
func sequence() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return firn.ID(0) },
		Step: func(state, _, output any) (bool, any) {
			highest, op := state.(firn.ID), output.(operation)
			return op.first == 0 || op.first > highest, max(highest, op.last)
		},
	}
}

// illegalWorlds returns the worlds in which several users of one counter, on a
// faulty store, saw something that a sequence could not have done.
func illegalWorlds(t *testing.T, ordered bool, seeds uint64) (illegal []*world) {
	calls := 0
	for seed := *firstSeed; seed < *firstSeed+seeds; seed++ {
		var c *counter
		w := simulate(t, seed, func(w *world) {
			c = newCounters(w, ordered, false)[0]
			addUsers(c, w.dice.between(2, 5))
			w.addRaiser(c.raise)
		})
		if w.failure != "" {
			t.Error(w.report(w.failure))
		}
		var history []porcupine.Operation
		for _, op := range c.finished {
			history = append(history, porcupine.Operation{Call: op.began, Output: op, Return: op.ended})
		}
		calls += len(history)
		switch porcupine.CheckOperationsTimeout(sequence(), history, time.Minute) {
		case porcupine.Illegal:
			illegal = append(illegal, w)
		case porcupine.Unknown:
			t.Fatalf("seed %d: no verdict on %d calls", seed, len(history))
		case porcupine.Ok:
		}
	}
	t.Logf("%d of %d histories, with %d calls in all, are not linearizable", len(illegal), seeds, calls)
	return illegal
}

func TestOrderedCountersAreLinearizable(t *testing.T) {
	illegal := illegalWorlds(t, true, max(seedsToRun()/5, 1))
	for _, w := range illegal[:min(len(illegal), mostFailures)] {
		t.Error(w.report("the history is not linearizable"))
	}
}

func TestBlockCountersAreNotLinearizable(t *testing.T) {
	if len(illegalWorlds(t, false, 50)) == 0 {
		t.Error("every history passed, so the check shows nothing")
	}
}
