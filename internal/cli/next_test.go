package cli

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

// A pausedSource spends its first Fill as a stopped process would.
type pausedSource struct {
	pause time.Duration
}

func (s *pausedSource) Fill(ctx context.Context, _ []firn.ID) error {
	time.Sleep(s.pause)
	s.pause = 0
	return ctx.Err()
}

func TestPauseIsNoTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &app{timeout: time.Minute}
		if err := a.fill(t.Context(), (&pausedSource{pause: time.Hour}).Fill, nil); err != nil {
			t.Errorf("after a long pause: %v", err)
		}
		if a.fill(t.Context(), (&pausedSource{pause: a.timeout + time.Millisecond}).Fill, nil) == nil {
			t.Error("a wait as long as the timeout gave no error")
		}
	})
}

// A lateReader takes an hour over each write.
type lateReader struct{ bytes.Buffer }

func (r *lateReader) Write(p []byte) (int, error) {
	time.Sleep(time.Hour)
	return r.Buffer.Write(p)
}

func TestARunThatPassesMidnight(t *testing.T) {
	for _, ordered := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			const count = 200_000 // two days' worth
			store, spec := firntest.NewStore(), firn.CounterSpec{Pattern: "{yy}{mm}{dd}-{n:6}", Zone: "UTC", Ordered: ordered}
			testkit.Check(t, firn.CreateCounter(t.Context(), store, "c", spec))
			counter := testkit.Must(firn.OpenCounter(t.Context(), store, "c", firn.CounterOptions{}))
			defer counter.Close()
			var out lateReader
			testkit.Check(t, (&app{timeout: time.Minute}).stream(t.Context(), &out, counter, draw{count: count}))
			lines := strings.Fields(out.String())
			if len(lines) != count || !slices.IsSorted(lines) || !slices.Contains(lines, "000102-000001") || len(slices.Compact(lines)) != count {
				t.Errorf("ordered %t: got %d lines, from %s to %s", ordered, len(lines), lines[0], lines[len(lines)-1])
			}
		})
	}
}
