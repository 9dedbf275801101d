package issuer

import "time"

// A leadBase is the time that a generator's lead is measured from. It is the wall
// clock, except after that went back: then it goes on from where the clock was,
// at up to real speed and only as far as needed, until the clock catches up.
type leadBase struct {
	ms   int64
	mono time.Duration // when it was at ms, or unread
}

// unread stands for a monotonic time that was not worth reading.
const unread time.Duration = -1

// raise moves the base to ms if that is later.
func (b *leadBase) raise(ms int64, mono time.Duration) {
	if ms > b.ms {
		b.ms, b.mono = ms, mono
	}
}

// advance moves the base to now. While the clock is behind, it stops at
// needed, so that idle time builds up no right to run further ahead.
func (b *leadBase) advance(now Instant, needed int64) {
	if now.Millis >= b.ms || b.mono == unread {
		b.ms, b.mono = max(b.ms, now.Millis), now.Mono
		return
	}
	passed := (now.Mono - b.mono).Truncate(time.Millisecond)
	if ms := b.ms + passed.Milliseconds(); ms <= needed {
		b.ms, b.mono = ms, b.mono+passed
	} else {
		b.ms, b.mono = max(b.ms, needed), now.Mono
	}
}
