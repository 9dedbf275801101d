package firn_test

import (
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

func TestBadOptionsLeaveNothingBehind(t *testing.T) {
	store := firntest.NewStore()
	for cause, opts := range map[string]firn.Options{
		"0 to 1023":        pinned(1024),
		"worker -1":        pinned(-1),
		"no field":         {Pin: map[string]int64{"rack": 1}},
		"cannot be pinned": {Pin: map[string]int64{"sequence": 1}},
		"within 0-1023":    {Workers: firn.WorkerRange(31, 1024)},
		"workers 5-4":      {Workers: firn.WorkerRange(5, 4)},
		"MaxLead is -1s":   {MaxLead: -time.Second},
		"one tick":         {MaxLead: time.Microsecond},
		"MaxSlots is -1":   {MaxSlots: -1},
		"in order":         {MinHold: time.Minute, MaxHold: time.Second},
		"2024-11-20":       layout("baidu"),
		"begins on 2200":   layout("js53,epoch=2200-01-01"),
	} {
		wantError(t, errOf(firn.Open(t.Context(), store, "orders", opts)), cause)
	}
	for _, name := range []string{"", "a/b", "-a", "a b", "é", "a*", strings.Repeat("a", 129)} {
		wantError(t, errOf(firn.Open(t.Context(), store, name, firn.Options{})), "a name has")
	}
	wantEqual(t, "records", len(testkit.Must(store.List(t.Context(), ""))), 0)
}

func TestAnotherDefinitionIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		spec := firn.SnowflakeSpec{Layout: firn.MustParseLayout("js53"), Workers: firn.WorkerRange(1, 3)}
		p := w.process()
		testkit.Check(w, firn.CreateSnowflake(w.Context(), p, "orders", spec))
		testkit.Check(w, firn.CreateSnowflake(w.Context(), p, "orders", spec))
		wantEqual(w, "stored layout", p.open(firn.Options{}).Layout(), spec.Layout)
		wantError(w, errOf(p.tryOpen(w.Context(), layout("snowflake"))), `space "orders"`, "js53, not snowflake")
		wantError(w, errOf(p.tryOpen(w.Context(), layout("js53,epoch=2024-01-01"))), "epoch 2025-01-01T00:00:00Z, not 2024-01-01")
		wantError(w, errOf(p.tryOpen(w.Context(), firn.Options{Workers: firn.WorkerRange(0, 3)})), "1-3, not 0-3")
		wantIs(w, errOf(firn.Inspect(w.Context(), p, "Orders")), firn.ErrNotFound)
		wantEqual(w, "spaces", len(testkit.Must(firn.Spaces(w.Context(), p))), 1)
	})
}

func TestDamagedAndNewerRecords(t *testing.T) {
	for value, cause := range map[string]string{
		`{"v":3,"nonce":"a","mark":"0"}`:  "upgrade firn",
		`{"layout":7,"mark":[],"v":3}`:    "upgrade firn",
		`{"v":1,"nonce":"a"}`:             "damaged",
		`{"v":1,"nonce":"a","mark":null}`: "damaged",
		`{"v":1,"mark":"0"}`:              "damaged",
		`{"v":1,"nonce":"a","mark":"-1"}`: "damaged",
		`{"v":1,"non`:                     "damaged",
	} {
		for _, key := range []string{"space/orders", "slot/orders/3"} {
			store := firntest.NewStore()
			testkit.Check(t, store.CompareAndSwap(t.Context(), key, nil, []byte(value)))
			wantError(t, errOf(firn.Open(t.Context(), store, "orders", firn.Options{})), key, cause)
			wantEqual(t, "the record", string(testkit.Must(store.Get(t.Context(), key))), value)
		}
	}
}

func TestMovingOverFromAnotherSystem(t *testing.T) {
	inWorld(t, func(w *world) {
		p, l := w.process(), firn.MustParseLayout("snowflake")
		at := func(d time.Duration) firn.ID { return testkit.Must(l.Make(firn.Parts{Time: today.Add(d)})) + 1<<22 - 1 }
		wantIs(w, firn.Raise(w.Context(), p, "orders", 1), firn.ErrNotFound)
		p.open(firn.Options{}).Close()
		for _, highest := range []firn.ID{at(0), at(time.Hour), at(-time.Hour)} {
			testkit.Check(w, firn.Raise(w.Context(), p, "orders", highest))
			wantRising(w, []firn.ID{max(highest, w.inspect("orders").Floor)}, draw(w, p.open(firn.Options{}), 50_000))
		}
		wantEqual(w, "floor", w.inspect("orders").Floor, at(time.Hour))
		wantError(w, firn.Raise(w.Context(), p, "orders", at(25*time.Hour)), "2027-01-03", "over a day")
		wantError(w, firn.Raise(w.Context(), p, "orders", -1), "outside")
	})
}

func FuzzParseWorkers(f *testing.F) {
	f.Add("31-1023")
	f.Fuzz(func(t *testing.T, text string) {
		if workers, err := firn.ParseWorkers(text); err == nil {
			wantEqual(t, "reparsed", testkit.Must(firn.ParseWorkers(workers.String())), workers)
		}
	})
}

func TestSpaceNamedAfterAPresetHasItsLayout(t *testing.T) {
	gen := testkit.Must(firn.Open(t.Context(), firntest.NewStore(), "js53", firn.Options{}))
	defer gen.Close()
	wantEqual(t, "layout", gen.Layout().String(), "js53")
}
