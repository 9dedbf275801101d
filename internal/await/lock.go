package await

import (
	"context"
	"math/rand/v2"
	"time"
)

// Unlocked pauses before another try at a lock that was refused so many times
// before. Pauses are random and double up to half a second, so that hundreds of
// waiting processes leave the lock's holder the processor.
func Unlocked(ctx context.Context, refusals int) error {
	return Sleep(ctx, rand.N(time.Millisecond<<min(refusals, 9)))
}
