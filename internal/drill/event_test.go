//go:build unix

package main

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/firnid/firn/internal/testserver"
)

func TestEvents(t *testing.T) {
	firn, all := buildFirn(t), events()
	for _, name := range []string{
		"postgres: failover, all restart",
		"firn: central servers killed and paused",
		"postgres: restore by pg_restore",
		"postgres: restore to a point in time",
		"mysql: restore of a dump",
		"sqlite: restore of a copy",
		"sqlite: move to postgres",
	} {
		e := all[slices.IndexFunc(all, func(e event) bool { return e.name == name })]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, err := e.stage(firn)
			t.Logf("%+v", o)
			testserver.Require(t, err)
		})
	}
}

func TestTally(t *testing.T) {
	all := tally{ledgers: map[string]*ledger{}}
	for _, call := range []struct {
		space, out string
		err        error
	}{
		{ordered, "1\n2\n", nil},
		{ordered, "2\n10\n1", errCutShort},
		{plain, "2\n103\n", nil},
		{plain, "", errors.New("run firn recover --skip N")},
		{plain, "", errors.New("unavailable")},
	} {
		_ = all.enter(&client{space: call.space}, time.Now(), call.out, call.err)
	}
	o := all.outcome()
	if o.ids != 6 || o.repeats != 1 || o.refusals != 1 || o.failures != 1 || o.gap != 100 || o.orderedGap != 7 {
		t.Errorf("outcome = %+v", o)
	}
}
