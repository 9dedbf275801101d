// Package record is what firn keeps in a store: the keys, the format, and the
// two ways to write. An [Entry] changes a record by compare-and-swap, and a
// [Reservation] moves its mark.
package record

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/firnid/firn/internal/core/errs"
)

// Store is firn.Store, which has the rules.
type Store interface {
	Get(ctx context.Context, key string) ([]byte, error)
	List(ctx context.Context, prefix string) (map[string][]byte, error)
	CompareAndSwap(ctx context.Context, key string, old, new []byte) error
}

// formatVersion is the version of the records that this code writes, and the
// newest that it reads.
const formatVersion = 2

// SpacePrefix starts the key of every space.
const SpacePrefix = "space/"

// SpaceKey returns the key of a space's record, or of a period's.
func SpaceKey(name string) string {
	if strings.Contains(name, "/") {
		return PeriodPrefix + name
	}
	return SpacePrefix + name
}

// SlotPrefix returns what the keys of a space's slots start with.
func SlotPrefix(name string) string { return "slot/" + name + "/" }

// SlotKey returns the key of a slot's record.
func SlotKey(name string, slot int64) string { return SlotPrefix(name) + strconv.FormatInt(slot, 10) }

// A Record is a stored value: a space's, a slot's or the era's. Large numbers are strings,
// so that tools that read JSON as floats show them whole.
type Record struct {
	Version int `json:"v"`
	// Nonce is random for each write. See [Entry.Update].
	Nonce string `json:"nonce"`
	Owner Owner  `json:"owner,omitzero"`

	// Mark is the first position that nobody owns, in a slot or a counter.
	Mark    uint64 `json:"mark,string"`
	Rewound bool   `json:"rewound,omitzero"`

	// A sealed record takes no more reservations.
	Retired bool `json:"retired,omitzero"`
	Moved   bool `json:"moved,omitzero"`

	Slot
	Snowflake
	Counter Counter `json:"counter,omitzero"` // a counter's or a family's
	Margin  Margin  `json:"margin,omitzero"`  // a counter's
	Stamp   Stamp   `json:"stamp,omitzero"`   // a space's
	Era     *Era    `json:"era,omitzero"`     // only at EraKey

	// Begins is when a period begins, in Unix milliseconds, if it has no record yet.
	Begins int64 `json:"-"`
}

// Slot is what only a slot's record has.
type Slot struct {
	Since      uint64 `json:"since,omitzero,string"` // the lowest position ever reserved
	Backfill   string `json:"backfill,omitzero"`     // random; names the latest backfill's reservation
	HoldMillis int64  `json:"hold_ms,omitzero"`
	Released   bool   `json:"released,omitzero"`
}

// Snowflake is what a snowflake space's record has. Package firn reads the texts.
type Snowflake struct {
	Layout  string `json:"layout,omitzero"`
	Workers string `json:"workers,omitzero"`
	// Floor is an ID. A counter has one too: its mark after the latest raise or
	// skip, below which a server lets no client give back.
	Floor int64 `json:"floor,omitzero,string"`
}

// An Owner says who last moved a mark.
type Owner struct {
	Token string `json:"token"` // random for each write; the only part that tells owners apart
	Host  string `json:"host"`  // for people
	PID   int    `json:"pid"`   // for people
}

func newOwner() Owner {
	host, _ := os.Hostname() // a label only, and it may be empty
	return Owner{Token: RandomToken(), Host: host, PID: os.Getpid()}
}

// RandomToken returns 96 random bits as text.
func RandomToken() string {
	var token [12]byte
	rand.Read(token[:])
	return hex.EncodeToString(token[:])
}

// Exists reports whether r was read from the store. The zero Record stands for
// an absent key.
func (r Record) Exists() bool { return r.Nonce != "" }

// sealed returns why r takes no more reservations, or nil.
func (r Record) sealed() error {
	switch {
	case r.Moved:
		return fmt.Errorf(`%w: "firn status" says where to`, errs.ErrMoved)
	case r.Retired:
		return fmt.Errorf(`it %w: use another name, or bring it back with "firn retire --undo"`, errs.ErrRetired)
	}
	return nil
}

// A Snapshot is a record together with the bytes that a swap must name.
type Snapshot struct {
	Record
	raw []byte
}

// Decode reads the bytes stored at key. Nil gives the zero Snapshot.
func Decode(key string, raw []byte) (Snapshot, error) {
	if raw == nil {
		return Snapshot{}, nil
	}
	// A missing mark must not read as 0, which would start the count again.
	r := Record{Mark: math.MaxUint64}
	err := json.Unmarshal(raw, &r)
	if err != nil {
		// A newer format may fail to decode before its version is reached.
		var head struct{ V int }
		if json.Unmarshal(raw, &head) == nil {
			r.Version = head.V
		}
	}
	switch {
	case r.Version > formatVersion:
		return Snapshot{}, fmt.Errorf("record %s has format %d, and this firn reads up to %d: upgrade firn", key, r.Version, formatVersion)
	case err != nil:
		return Snapshot{}, errs.Damaged(key, err.Error())
	case r.Version < 1 || !r.Exists() || r.Mark > 1<<63 || r.Since > r.Mark || r.Floor < 0 || r.Margin.Limit > r.Margin.Reach || r.Stamp.Number < 0 || r.Stamp.Failovers < 0:
		return Snapshot{}, errs.Damaged(key, "its version, nonce or mark is missing or impossible")
	}
	return Snapshot{r, raw}, nil
}
