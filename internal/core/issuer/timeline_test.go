package issuer

import (
	"testing"
	"time"

	"github.com/firnid/firn/internal/core/grid"
)

var testGrid = grid.Grid{TickMillis: 1, TimeBits: 40, SlotBits: 4, SeqBits: 8}

// frozen returns an issuer whose clock stands in tick 1,000.
func frozen(seed uint64) *Issuer {
	i := new(Issuer)
	i.Init(NewClock(func() time.Time { return time.UnixMilli(1000) }), Config{Layout: grid.Named{Grid: testGrid}, Lead: 10, Seed: seed})
	return i
}

// eachWay runs test with Next and with Fill, which take different paths.
func eachWay(t *testing.T, test func(i *Issuer, next func() int64)) {
	for seed := range uint64(100) {
		i := frozen(seed)
		test(i, func() int64 {
			var id [1]int64
			var err error
			if seed%2 == 0 {
				id[0], err = i.Next(t.Context())
			} else {
				err = Fill(t.Context(), i, id[:])
			}
			if err != nil {
				t.Fatal(err)
			}
			return id[0]
		})
	}
}

func TestALaneThatJoinsLaterGivesNoLowerID(t *testing.T) {
	eachWay(t, func(i *Issuer, next func() int64) {
		from, to := testGrid.Position(1000), testGrid.Position(2000)
		high := i.AddLane(9, from, to, i.Now(), false)
		before := next()
		i.DropLane(high)
		i.AddLane(2, from, to, i.Now(), false)
		if after := next(); after <= before || testGrid.TickIn(after) != 1001 {
			t.Fatalf("%d came after %d", after, before)
		}
	})
}

func TestARandomStartIsNeverBelowTheMark(t *testing.T) {
	starts := map[uint64]bool{}
	eachWay(t, func(i *Issuer, next func() int64) {
		mark := testGrid.Position(1000) + 64
		i.AddLane(1, mark, testGrid.Position(2000), i.Now(), false)
		start := testGrid.PositionIn(next())
		if start < mark {
			t.Fatalf("it started at %d, below the mark %d", start, mark)
		}
		starts[start] = true
	})
	if len(starts) < 10 {
		t.Errorf("only %d starts in 100 seeds", len(starts))
	}
}
