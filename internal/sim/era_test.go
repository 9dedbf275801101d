package sim

import (
	"slices"
	"testing"
)

// populateSite gives two seeds in three a storm, and the rest one of the quiet plans.
func populateSite(w *world) {
	quiet := []func(*world){planFailover, planFailover, planRestore, planSnapshot, planNoLoss, planNoLoss, planSteadyLoad, planBurst}
	if w.seed%3 == 0 {
		pick(w.dice, quiet...)(w)
	} else {
		planStorm(w)
	}
}

func TestFailovers(t *testing.T) {
	runSeeds(t, populateSite, slices.Concat(hostPaths(), upheavalPaths(), operatorPaths(), stormPaths(), loadPaths()))
}
