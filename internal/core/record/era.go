package record

// EraKey is the key of the one record that describes the store itself.
const EraKey = "era"

// An Era is a span in which the store lost no write. Package era has the rules.
// Times are Unix milliseconds on the store's clock, except floors, which are on the hosts'.
type Era struct {
	Origin string `json:"origin"`          // random; names the store, through all its eras
	Token  string `json:"token"`           // random; names this era, as a lost era's number may come again
	Secret string `json:"secret,omitzero"` // random; shuffled counters' keys follow from it
	Server string `json:"server,omitzero"`
	Data   string `json:"data,omitzero"`

	Stamp
	Began  int64 `json:"began,omitzero"`
	Opens  int64 `json:"opens,omitzero"` // 0 once it is open
	Beat   int64 `json:"beat,omitzero"`
	Writes int64 `json:"writes"`

	// LimitedFrom is when every process is sure to obey the limits, or 0 if there are none.
	LimitedFrom int64 `json:"limited_from,omitzero"`

	Clock ClockNote `json:"clock,omitzero"`

	Doubt     int64 `json:"doubt,omitzero"`     // the latest era that began in doubt
	Recovered int64 `json:"recovered,omitzero"` // the latest such era that an operator has dealt with

	LastRecovery  int64  `json:"last_recovery,omitzero"`
	SkippedBefore uint64 `json:"skipped_before,omitzero,string"` // before that one, and any just before it

	LastFailover    int64 `json:"last_failover,omitzero"`
	RecentFailovers int64 `json:"recent_failovers,omitzero"` // how many in a row, up to that one

	// Floors has a time for each of the latest eras, oldest first. No slot was
	// used past it, plus the slack, on the strength of a write that is lost.
	Floors            []int64 `json:"floors,omitempty"`
	LostFrom          []int64 `json:"lost_from,omitempty"` // for each of those floors, the last beat that survived
	LongestHoldMillis int64   `json:"longest_hold_ms,omitzero"`

	MovedTo   string `json:"moved_to,omitzero"`   // for people
	MovedInto string `json:"moved_into,omitzero"` // the target's origin
	MoveDone  bool   `json:"move_done,omitzero"`
	MovedFrom string `json:"moved_from,omitzero"` // in a target: the source's origin
	Filling   bool   `json:"filling,omitzero"`    // in a target: the move is not finished
}

// A ClockNote says that the store's clock is behind the clocks of its running users.
type ClockNote struct {
	Behind int64 `json:"behind_ms"`
	At     int64 `json:"at"` // when one of them last said so, by its own clock
}

// A Stamp is how much of the store's past a space has allowed for. Each number only rises.
type Stamp struct {
	Number    int64  `json:"number,omitzero"`         // of the era
	Failovers int64  `json:"failovers,omitzero"`      // eras that began with a short loss
	Skipped   uint64 `json:"skipped,omitzero,string"` // the sum of what recoveries skipped
}

// A Margin bounds what a failover can make a counter forget. It is zero in a
// store without limits.
type Margin struct {
	Reach uint64 `json:"reach,string"` // where the counter goes on after a failover
	Limit uint64 `json:"limit,string"` // the highest Reach that every replica has; the mark stays within it

	// Two reaches are ageing at a time, so that neither steady writes nor none at
	// all keep the limit down.
	Oldest Sighting `json:"oldest,omitzero"`
	Newest Sighting `json:"newest,omitzero"`
}

// A Sighting says that the store had a reach, and a mark, no later than At.
type Sighting struct {
	Reach uint64 `json:"reach,string"`
	Mark  uint64 `json:"mark,string"`
	At    int64  `json:"at"`
}
