package main

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/bwmarrin/snowflake"
	"github.com/sony/sonyflake"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
)

// These tests check docs/moving.md against the real libraries, which only this module imports.

// oldAndNew returns an old library's ID of worker 7, and one that firn issues beside it.
func oldAndNew(t *testing.T, layout firn.Layout, old int64) []firn.ID {
	gen := must(firn.Open(t.Context(), firntest.NewStore(), "events", firn.Options{Layout: layout, Workers: must(firn.ParseWorkers("32-255"))}))
	defer gen.Close()
	ids := []firn.ID{firn.ID(old), must(gen.Next(t.Context()))}
	if layout.Slot(ids[0]) != 7 || layout.Slot(ids[1]) < 32 || layout.Time(ids[1]).Sub(layout.Time(ids[0])).Abs() > time.Minute {
		t.Errorf("%v: %v and %v do not go together", layout, must(layout.Split(ids[0])), must(layout.Split(ids[1])))
	}
	return ids
}

func TestMovingFromBwmarrin(t *testing.T) {
	compare := func(spec string) {
		layout := firn.MustParseLayout(spec)
		for _, id := range oldAndNew(t, layout, must(snowflake.NewNode(7)).Generate().Int64()) {
			old := snowflake.ID(id)
			if old.Time() != layout.Time(id).UnixMilli() || old.Node() != layout.Slot(id) ||
				string(must(json.Marshal(old))) != string(must(json.Marshal(id))) || must(firn.ParseID(old.String())) != id {
				t.Errorf("%s: the two read %d differently", spec, id)
			}
		}
	}
	compare("snowflake")
	defer func(epoch int64, node, step uint8) {
		snowflake.Epoch, snowflake.NodeBits, snowflake.StepBits = epoch, node, step
	}(snowflake.Epoch, snowflake.NodeBits, snowflake.StepBits)
	snowflake.Epoch, snowflake.NodeBits, snowflake.StepBits = 1577836800000, 8, 14
	compare("snowflake,epoch=1577836800000,worker=8,sequence=14")
}

func TestMovingFromSonyflake(t *testing.T) {
	for spec, start := range map[string]time.Time{"sonyflake": {}, "sonyflake,epoch=2020-01-01": time.Date(2020, 1, 1, 0, 0, 0, 9e6, time.UTC)} {
		layout := firn.MustParseLayout(spec)
		old := must(sonyflake.New(sonyflake.Settings{StartTime: start, MachineID: func() (uint16, error) { return 7, nil }}))
		for _, id := range oldAndNew(t, layout, int64(must(old.NextID()))) {
			if !layout.Epoch().Add(sonyflake.ElapsedTime(uint64(id))).Equal(layout.Time(id)) || int64(sonyflake.MachineID(uint64(id))) != layout.Slot(id) {
				t.Errorf("%s: the two read %d differently", spec, id)
			}
		}
	}
}
