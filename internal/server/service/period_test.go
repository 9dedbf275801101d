package service

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/testkit"
)

func TestAPeriodIsInTroubleOnlyIfItWillNotLast(t *testing.T) {
	for _, ordered := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			day, ctx, store := time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC), t.Context(), firntest.NewStore()
			time.Sleep(time.Until(day))
			testkit.Check(t, firn.CreateCounter(ctx, store, "so", firn.CounterSpec{Pattern: "{yy}{mm}{dd}{n:4}", Zone: "UTC", Ordered: ordered}))
			s := New(store, Config{Logger: slog.New(slog.DiscardHandler)})
			defer s.Close()
			for _, step := range []struct {
				at   time.Duration
				draw int64
				want Problem
			}{
				{time.Minute, 1000, ""},
				{6 * time.Hour, 5000, NearlyUsedUp},
				{18 * time.Hour, 0, ""},
				{23*time.Hour + 50*time.Minute, 3500, ""},
				{23*time.Hour + 55*time.Minute, 499, UsedUp},
				{24*time.Hour - time.Millisecond, 0, UsedUp},
				{24 * time.Hour, 0, ""}, // with the listing of the step before
				{24*time.Hour + time.Minute, 0, ""},
			} {
				time.Sleep(time.Until(day.Add(step.at)))
				if step.draw > 0 {
					testkit.Must(testkit.Must(s.Space(ctx, &s.anyone, "so")).Draw(ctx, step.draw)).Release()
				}
				if got := append(s.Survey(ctx, &s.anyone, nil).Spaces, Trouble{})[0]; got.Problem != step.want {
					t.Errorf("ordered %v, at %v: got %+v, want %q", ordered, step.at, got, step.want)
				}
			}
		})
	}
}
