//go:build unix

package main

import (
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

func buildFirn(t *testing.T) program {
	testkit.Slow(t, "it builds firn")
	path, err := build(t.TempDir())
	testkit.Check(t, err)
	return path
}

func TestShortDrill(t *testing.T) {
	p := plan{firn: buildFirn(t), duration: 6 * time.Second, rate: 200_000, seed: 1}
	for _, name := range storeNames() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, err := drill(name, p)
			testserver.Require(t, err)
			t.Logf("%+v", r)
			testkit.Check(t, r.check())
			if r.kills == 0 || r.pauses == 0 || name != sqlite && (r.storeKills == 0 || r.networkFaults == 0) {
				t.Error("a kind of fault was never injected")
			}
		})
	}
}

func TestLedgerCountsRepeats(t *testing.T) {
	var all ledger
	for _, drawn := range [][]firn.ID{{1, 2, 3, 4, 5, 9}, {6, 7}, {2, 3}, {5, 6, 7, 8}, {9}} {
		var l ledger
		for _, id := range drawn {
			l.add(id)
		}
		all.merge(l)
	}
	ids, repeats := all.audit()
	if ids != 15 || repeats != 6 || (report{repeats: repeats}).check() == nil {
		t.Errorf("%d IDs with %d repeats, want 15 with 6, and a failure", ids, repeats)
	}
}
