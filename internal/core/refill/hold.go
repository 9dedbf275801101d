package refill

import "time"

// A hold is how long the IDs that are reserved ahead should last.
const (
	DefaultHold  = 10 * time.Minute
	ShortestHold = 10 * time.Millisecond
	LongestHold  = 12 * time.Hour // a healthy holder's mark stays within grid.FarAhead
)
