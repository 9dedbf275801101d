package issuer

import (
	"time"

	"github.com/firnid/firn/internal/cycles"
)

// A Clock reads the time for one generator. Only cyclesPerMicro needs the issuer's lock.
type Clock struct {
	wall    func() time.Time // nil: time.Now
	born    time.Time
	real    bool // whether it is the machine's clock
	counted bool // whether the CPU's cycle counter follows it
	meter   cycles.Meter
}

// An Instant is one reading of the clock.
type Instant struct {
	Wall   time.Time
	Millis int64         // Wall, in Unix milliseconds
	Mono   time.Duration // since the clock was made; never steps
	stamp  uint64        // the cycle count, taken no later than Wall
}

// NewClock returns a clock that reads wall, or the real time if that is nil.
func NewClock(wall func() time.Time) Clock {
	c := Clock{wall: wall, born: time.Now()}
	// Inside testing/synctest, times have no monotonic reading, and the cycle
	// counter does not follow them.
	c.real = wall == nil && c.born != c.born.Round(0)
	c.counted = c.real && cycles.Usable()
	c.cyclesPerMicro(c.Now()) // start measuring while the caller opens the store
	return c
}

// Now reads the clock.
func (c *Clock) Now() (i Instant) {
	if c.counted {
		i.stamp = cycles.Now()
	}
	i.Wall = time.Now()
	i.Mono = i.Wall.Sub(c.born)
	if c.wall != nil {
		i.Wall = c.wall()
	}
	i.Millis = i.Wall.UnixMilli()
	return i
}

// cyclesPerMicro returns a number of cycles that take no more than a
// microsecond, or 0 if that is not known.
func (c *Clock) cyclesPerMicro(now Instant) uint32 {
	if !c.counted {
		return 0
	}
	return uint32(c.meter.Span(now.stamp, now.Wall, time.Microsecond))
}

// A horizon is the latest that a right clock can say. It moves on at real speed.
// The zero horizon trusts any clock.
type horizon struct {
	ms   int64
	mono time.Duration // when it was at ms
}

func (h horizon) at(now Instant) int64 {
	if h.ms == 0 {
		// Millennia ahead, but short of where the cursor puts a clock that is before the epoch.
		return now.Millis + 1<<50
	}
	return h.ms + (now.Mono - h.mono).Milliseconds()
}

// Until returns the time from i to a Unix millisecond, but at most limit,
// which is whole milliseconds.
func (i Instant) Until(ms int64, limit time.Duration) time.Duration {
	if ms-i.Millis > limit.Milliseconds() {
		return limit
	}
	return time.Duration(ms-i.Millis)*time.Millisecond - time.Duration(i.Wall.Nanosecond()%1e6)
}
