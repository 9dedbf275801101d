package cli

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firnid/firn"
)

// A pausedSource spends its first Fill as a stopped process would.
type pausedSource struct {
	firn.Source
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
		if err := a.fill(t.Context(), &pausedSource{pause: time.Hour}, nil); err != nil {
			t.Errorf("after a long pause: %v", err)
		}
		if a.fill(t.Context(), &pausedSource{pause: a.timeout + time.Millisecond}, nil) == nil {
			t.Error("a wait as long as the timeout gave no error")
		}
	})
}
