package await

import (
	"context"
	"math/rand/v2"
	"time"
)

// Unlocked pauses before another try at a lock that was refused so many times
// before. Pauses are random and grow up to half a second, so that hundreds of
// waiting processes leave the lock's holder the processor. They double only at
// every fourth refusal, or one busy rival would keep a waiter out for seconds.
func Unlocked(ctx context.Context, refusals int) error {
	return Sleep(ctx, rand.N(time.Millisecond<<min(refusals/4, 9)))
}
