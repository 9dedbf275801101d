package record

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/firnid/firn/mask"
)

// A Counter is a counter's definition. It shares a record with the mark, so
// that no reservation can outlive the key that it was made under.
//
// A counter's position counts the numbers before it.
type Counter struct {
	Start     int64  `json:"start,string"`
	Increment int64  `json:"increment,string"`
	Max       int64  `json:"max,string"`
	Ordered   bool   `json:"ordered,omitzero"`
	Shuffled  bool   `json:"shuffled,omitzero"`
	Slack     int64  `json:"slack,omitzero,string"`
	Key       string `json:"key,omitzero"` // hex; a shuffled counter's

	Pattern string `json:"pattern,omitzero"`
	Zone    string `json:"zone,omitzero"`   // if the pattern has a date
	Family  string `json:"family,omitzero"` // if it has {member}, which is a name without this family's prefix
}

// NewCounter returns the record of a counter that has issued nothing. If it is
// shuffled, its key follows from a secret and its name, so that a counter whose
// record is lost shuffles as before. Without a secret the key is random.
func NewCounter(c Counter, stamp Stamp, secret, name string) Record {
	if c.Shuffled {
		mac := hmac.New(sha256.New, []byte(cmp.Or(secret, rand.Text())))
		mac.Write([]byte(name))
		c.Key = hex.EncodeToString(mac.Sum(nil)[:16])
	}
	return Record{Counter: c, Stamp: stamp}
}

// Exists reports whether c defines anything.
func (c Counter) Exists() bool { return c != Counter{} }

// SameAs reports whether two definitions differ at most in their keys.
func (c Counter) SameAs(other Counter) bool {
	c.Key = other.Key
	return c == other
}

// Check returns an error unless c can count.
func (c Counter) Check() error {
	switch {
	case c.Start < 1:
		return fmt.Errorf("start %d is under 1, and no ID is", c.Start)
	case c.Increment < 1:
		return fmt.Errorf("increment %d is under 1, and a counter only rises", c.Increment)
	case c.Max < c.Start:
		return fmt.Errorf("max %d is under start %d: give a larger max", c.Max, c.Start)
	case c.Slack < 0 || uint64(c.Slack) > c.Size():
		return fmt.Errorf("slack %d is outside the counter: use 1 to its %d numbers, or 0 for the default", c.Slack, c.Size())
	case c.Ordered && c.Shuffled:
		return errors.New("a counter cannot be both ordered and shuffled: choose one")
	}
	return nil
}

// Size returns how many numbers the counter has in all.
func (c Counter) Size() uint64 { return c.UpTo(c.Max) }

// SlackOrDefault returns how many numbers a failover may make the counter skip.
func (c Counter) SlackOrDefault() uint64 {
	const usual = 1_000_000
	return cmp.Or(uint64(c.Slack), min(usual, max(c.Size()/10, 1)))
}

// UpTo returns how many of the counter's numbers are at most n.
func (c Counter) UpTo(n int64) uint64 {
	if n < c.Start {
		return 0
	}
	return uint64(n-c.Start)/uint64(c.Increment) + 1
}

// At returns the number at a position, before any shuffling.
func (c Counter) At(position uint64) int64 { return c.Start + int64(position)*c.Increment }

// Permutation returns the shuffle, or nil if there is none.
func (c Counter) Permutation() (*mask.Permutation, error) {
	if !c.Shuffled {
		return nil, nil
	}
	key, err := hex.DecodeString(c.Key)
	if err != nil {
		return nil, errors.New("its key is not hexadecimal")
	}
	return mask.New(key, c.Size())
}
