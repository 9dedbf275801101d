package issuer

import (
	"time"

	"github.com/firnid/firn/internal/cycles"
)

// A Clock reads the time for one generator. Only span needs the issuer's lock.
type Clock struct {
	wall    func() time.Time // nil: time.Now
	born    time.Time
	counted bool // whether stamps are CPU cycles, rather than wall nanoseconds
	meter   cycles.Meter
}

// An Instant is one reading of the clock.
type Instant struct {
	Wall   time.Time
	Millis int64         // Wall, in Unix milliseconds
	Mono   time.Duration // since the clock was made; never steps
	stamp  uint64        // taken no later than Wall
}

// NewClock returns a clock that reads wall, or the real time if that is nil.
func NewClock(wall func() time.Time) Clock {
	c := Clock{wall: wall, born: time.Now()}
	// Inside testing/synctest, times have no monotonic reading, and the cycle
	// counter does not follow them.
	realTime := c.born != c.born.Round(0)
	if c.counted = wall == nil && realTime && cycles.Usable(); c.counted {
		c.span(c.Now(), 0) // start measuring while the caller opens the store
	}
	return c
}

// stamp is the cheapest reading that can tell whether a run has gone stale.
func (c *Clock) stamp() uint64 {
	if c.counted {
		return cycles.Now()
	}
	return c.wallStamp()
}

func (c *Clock) wallStamp() uint64 {
	if c.wall != nil {
		return uint64(c.wall().UnixNano())
	}
	return uint64(time.Now().UnixNano())
}

// millis is the cheapest reading of the wall clock.
func (c *Clock) millis() int64 {
	if c.counted {
		return wallMillis()
	}
	return c.Now().Millis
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
	if !c.counted {
		i.stamp = uint64(i.Wall.UnixNano())
	}
	i.Millis = i.Wall.UnixMilli()
	return i
}

// span converts d, starting at an instant, into stamps, rounding down.
func (c *Clock) span(from Instant, d time.Duration) uint64 {
	if c.counted {
		return c.meter.Span(from.stamp, from.Wall, d)
	}
	return uint64(d)
}

// Until returns the time from i to a Unix millisecond, but at most limit,
// which is whole milliseconds.
func (i Instant) Until(ms int64, limit time.Duration) time.Duration {
	if ms-i.Millis > limit.Milliseconds() {
		return limit
	}
	return time.Duration(ms-i.Millis)*time.Millisecond - time.Duration(i.Wall.Nanosecond()%1e6)
}
