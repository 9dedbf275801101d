package service

import (
	"log/slog"
	"testing"
	"testing/synctest"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
)

func TestAFirstRequestCostsNoMoreThanInTheLibrary(t *testing.T) {
	for kind, names := range map[string][2]string{
		"member": {"day:1", "day:2"}, "deep member": {"day:eu:1", "day:eu:2"}, "counter": {"c1", "c2"}, "snowflake": {"s1", "s2"},
	} {
		withRig(t, Config{}, func(r *rig) {
			for _, name := range []string{"day:*", "c1", "c2"} {
				r.counter(name)
			}
			for _, name := range []string{"s1", "s2"} {
				testkit.Check(r, firn.CreateSnowflake(r.Context(), r.faults.Inner, name, firn.SnowflakeSpec{}))
			}
			calls := func() int64 {
				synctest.Wait()
				return r.faults.Reads.Swap(0) + r.faults.Writes.Swap(0)
			}
			source := testkit.Must(firn.OpenSource(r.Context(), r.faults, names[0], firn.Options{Logger: slog.New(slog.DiscardHandler)}))
			defer source.Close()
			testkit.Must(source.Next(r.Context()))
			library := calls()
			testkit.Must(r.space(names[1]).Next(r.Context()))
			if server := calls(); server > library {
				r.Errorf("%s: the server made %d store calls, and the library %d", kind, server, library)
			}
		})
	}
}
