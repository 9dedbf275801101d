package sim

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/firnid/firn"
)

const (
	faultSlow      path = "store: slow call"
	faultRead      path = "store: failed read"
	faultStale     path = "store: stale read"
	faultLost      path = "store: write lost"
	faultLate      path = "store: write applied late"
	faultNoReply   path = "store: write applied, reply lost"
	faultResent    path = "store: write applied, answered with a conflict"
	faultRollBack  path = "store: unacknowledged write rolled back"
	pathStoreClash path = "store: conflict"
)

func faults() []path {
	return []path{faultSlow, faultRead, faultStale, faultLost, faultLate, faultNoReply, faultResent, faultRollBack}
}

func storePaths() []path { return append(faults(), pathStoreClash) }

// eraKey's record never goes back here, not even in a stale read: firn takes that for a restore.
const eraKey = "era"

var errNoAnswer = errors.New("simulated: the store did not answer")

// A store does the worst that firn.Store allows: it keeps what it acknowledged,
// and nothing else about it can be relied on until the faults end.
type store struct {
	w       *world
	rates   map[path]float64 // the chance of each fault, for each call
	latency time.Duration
	lag     time.Duration // the most that a stale read is behind

	mu      sync.Mutex
	records map[string]*history
}

// A history is the values that a key has had, oldest first.
type history struct {
	versions []version
	durable  int // how many of them can no longer be rolled back

	applied []string // those rolled back too
	missed  bool     // whether a stale read or a rollback has made the key look absent
	changes []change
}

// A change is an applied write, or with no writer a rollback.
type change struct {
	by *process
	at time.Duration
}

type version struct {
	value string
	at    time.Duration
}

// A write is a request to swap. An empty old means absent.
type write struct {
	by              *process
	key, old, value string
}

func newStore(w *world) *store {
	d := w.dice
	s := &store{w: w, rates: map[path]float64{}, records: map[string]*history{}}
	s.latency = w.scale / pick[time.Duration](d, 1000, 100, 20)
	// Each seed has only some kinds of fault, so that no kind hides another.
	rate := pick(d, 0, 0.02, 0.1, 0.1, 0.3)
	for _, fault := range faults() {
		s.rates[fault] = pick(d, 0, rate)
	}
	if s.rates[faultStale] > 0 {
		s.lag = d.upTo(w.scale)
	}
	return s
}

func (s *store) strikes(d dice, fault path) bool {
	rate := s.rates[fault]
	return rate > 0 && s.w.now() < s.w.calm && d.chance(rate)
}

// delays returns how long a request and its reply travel. One of the two takes
// no time, which saves a timer and rules out no order of events.
func (s *store) delays(d dice) (out, back time.Duration) {
	delay := d.upTo(s.latency)
	if s.strikes(d, faultSlow) {
		s.w.reach(faultSlow)
		delay += min(d.upTo(s.w.scale*3/2), s.w.calm-s.w.now())
	}
	if d.chance(0.5) {
		return delay, 0
	}
	return 0, delay
}

// readTime returns the point in time that a read shows.
func (s *store) readTime(d dice) (time.Duration, error) {
	if s.strikes(d, faultRead) {
		s.w.reach(faultRead)
		return 0, errNoAnswer
	}
	if s.strikes(d, faultStale) {
		return s.w.now() - d.upTo(s.lag), nil
	}
	return never, nil
}

func (s *store) valueAt(key string, at time.Duration) []byte {
	if h := s.records[key]; h != nil {
		for _, v := range slices.Backward(h.versions) {
			if v.at <= at {
				return []byte(v.value)
			}
			s.w.reach(faultStale)
		}
		h.missed = true
	}
	return nil
}

func (s *store) get(d dice, key string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, err := s.readTime(d)
	if key == eraKey {
		at = never
	}
	return s.valueAt(key, at), err
}

func (s *store) list(d dice, prefix string) (map[string][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, err := s.readTime(d)
	values := map[string][]byte{}
	for key := range s.records {
		if !strings.HasPrefix(key, prefix) {
			continue
		}
		if value := s.valueAt(key, at); value != nil {
			values[key] = value
		}
	}
	return values, err
}

// everApplied returns every value that key has had.
func (s *store) everApplied(key string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h := s.records[key]; h != nil {
		return h.applied
	}
	return nil
}

// hidOrLost reports whether key was found absent after a write to it was applied.
func (s *store) hidOrLost(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.records[key] != nil && s.records[key].missed
}

// disturbed reports whether anything but p has changed key from a point in time on.
func (s *store) disturbed(key string, p *process, from time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.records[key]
	return h != nil && slices.ContainsFunc(h.changes, func(c change) bool { return c.by != p && c.at >= from })
}

func (s *store) swap(d dice, w write) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.strikes(d, faultLost):
		s.note(w, faultLost)
		return errNoAnswer
	case s.strikes(d, faultLate):
		s.later(d, func() {
			if s.apply(w) {
				s.note(w, faultLate)
			}
		})
		return errNoAnswer
	case !s.apply(w):
		s.note(w, pathStoreClash)
		return firn.ErrConflict
	case w.key != eraKey && s.strikes(d, faultRollBack):
		s.later(d, func() { s.rollBack(w) })
		return pick(d, errNoAnswer, firn.ErrConflict)
	case s.strikes(d, faultNoReply):
		s.note(w, faultNoReply)
		return errNoAnswer
	case s.strikes(d, faultResent):
		s.note(w, faultResent)
		return firn.ErrConflict
	}
	// A slot's record builds on its space's, as well as on its own past.
	s.harden(w.key)
	if w.key != eraKey {
		s.harden("space/" + strings.SplitN(w.key, "/", 3)[1])
	}
	return nil
}

// later runs do under the lock, soon or after a few holds.
func (s *store) later(d dice, do func()) {
	s.w.after(d.upTo(pick(d, 4*s.latency, s.w.scale/4, 2*s.w.scale)), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		do()
	})
}

func (s *store) apply(w write) bool {
	if string(s.valueAt(w.key, never)) != w.old {
		return false
	}
	h := s.records[w.key]
	if h == nil {
		h = &history{}
		s.records[w.key] = h
	}
	h.versions, h.applied = append(h.versions, version{w.value, s.w.now()}), append(h.applied, w.value)
	h.changes = append(h.changes, change{w.by, s.w.now()})
	w.by.tracef("sets %s to %s", w.key, w.value)
	return true
}

func (s *store) harden(key string) {
	if h := s.records[key]; h != nil {
		h.durable = len(h.versions)
	}
}

// rollBack undoes a write and those that build on it, unless one of them was acknowledged.
func (s *store) rollBack(w write) {
	h := s.records[w.key]
	if i := slices.IndexFunc(h.versions[h.durable:], func(v version) bool { return v.value == w.value }); i >= 0 {
		h.versions, h.changes = h.versions[:h.durable+i], append(h.changes, change{at: s.w.now()})
		s.note(w, faultRollBack)
	}
}

func (s *store) note(w write, p path) {
	s.w.reach(p)
	w.by.tracef("%s: %s", p, w.key)
}
