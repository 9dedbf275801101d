package service

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"time"
)

// patience is how long what is taken by waiting may be kept while another token
// needs it. A batch that its client reads is gone far sooner.
const patience = time.Second

// A ration shares a limit among tokens. Any one may take all that is free. At the
// limit, the token that has most gives up its oldest portion to one that has less.
// Within a token, the same goes for its families.
type ration struct {
	limit int64
	// rolling makes a token's own oldest portion give way, so that none is refused.
	rolling bool

	mu       sync.Mutex
	used     int64
	accounts map[tokenID]*account
	freed    chan struct{} // closed at the next release; nil if nobody waits
}

// An account is what one token has of a ration.
type account struct {
	used     int64
	families map[string]*list.List // of *portion, oldest first; "" has those of no family
	turn     chan struct{}         // held by the first of its callers that wait
}

// A portion is a part of a ration. Give it to one call of take or await.
type portion struct {
	token  tokenID
	family string
	size   int64
	// evict ends the use of a portion that was taken away. It must not wait.
	evict func()

	since   time.Time
	element *list.Element // nil unless it is held
}

// take reports whether p was granted. Portions younger than minAge do not give way.
func (r *ration) take(p *portion, minAge time.Duration) bool {
	var evictions []func()
	r.mu.Lock()
	for r.used+p.size > r.limit {
		other := r.givesWay(p)
		if other == nil || time.Since(other.since) < minAge {
			break
		}
		r.remove(other)
		evictions = append(evictions, other.evict)
	}
	granted := r.used+p.size <= r.limit
	if granted {
		r.add(p)
	}
	r.mu.Unlock()
	for _, evict := range evictions {
		evict()
	}
	return granted
}

// await is take, tried until ctx ends. Each token's callers queue by themselves,
// so that a long queue delays no other token.
func (r *ration) await(ctx context.Context, p *portion) bool {
	start, turn := time.Now(), r.turnOf(p.token)
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return false
	}
	for {
		freed := r.nextRelease()
		if r.take(p, patience-time.Since(start)) {
			return true
		}
		select {
		case <-freed:
		case <-time.After(patience / 4):
		case <-ctx.Done():
			return false
		}
	}
}

// offers reports whether take would grant a token one more, in the first of the
// families of which it has any.
func (r *ration) offers(token tokenID, families []string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	p, own := portion{token: token, size: 1}, r.account(token)
	if i := slices.IndexFunc(families, func(family string) bool { return own.families[family] != nil }); i >= 0 {
		p.family = families[i]
	}
	return r.used < r.limit || r.givesWay(&p) != nil
}

// release gives p back, unless it is not held.
func (r *ration) release(p *portion) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.element != nil {
		r.remove(p)
	}
}

// transfer makes p another token's, and reports whether it is held.
func (r *ration) transfer(p *portion, token tokenID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.element == nil {
		return false
	}
	r.remove(p)
	p.token = token
	r.add(p)
	return true
}

func (r *ration) inUse() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.used
}

func (r *ration) turnOf(token tokenID) chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.account(token).turn
}

func (r *ration) nextRelease() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.freed == nil {
		r.freed = make(chan struct{})
	}
	return r.freed
}

// The caller of each method below holds the lock.

// givesWay returns the portion that must end to make room for p, or nil if none has to.
func (r *ration) givesWay(p *portion) *portion {
	own := r.account(p.token)
	largest := own
	for _, a := range r.accounts {
		if a.used > largest.used {
			largest = a
		}
	}
	if largest.used > own.used+p.size || r.rolling {
		if family := largest.largestFamily(); family != nil {
			return oldest(family)
		}
		return oldest(largest.families[""])
	}
	siblings := 0
	if family := own.families[p.family]; family != nil && p.family != "" {
		siblings = family.Len()
	}
	if family := own.largestFamily(); family != nil && family.Len() > siblings+1 {
		return oldest(family)
	}
	return nil
}

func oldest(portions *list.List) *portion { return portions.Front().Value.(*portion) }

func (a *account) largestFamily() (largest *list.List) {
	for name, family := range a.families {
		if name != "" && (largest == nil || family.Len() > largest.Len()) {
			largest = family
		}
	}
	return largest
}

func (r *ration) account(token tokenID) *account {
	if r.accounts == nil {
		r.accounts = map[tokenID]*account{}
	}
	if r.accounts[token] == nil {
		r.accounts[token] = &account{families: map[string]*list.List{}, turn: make(chan struct{}, 1)}
	}
	return r.accounts[token]
}

func (r *ration) add(p *portion) {
	a := r.account(p.token)
	if a.families[p.family] == nil {
		a.families[p.family] = list.New()
	}
	p.element, p.since = a.families[p.family].PushBack(p), time.Now()
	a.used += p.size
	r.used += p.size
}

func (r *ration) remove(p *portion) {
	a := r.account(p.token)
	family := a.families[p.family]
	family.Remove(p.element)
	if family.Len() == 0 {
		delete(a.families, p.family)
	}
	p.element = nil
	a.used -= p.size
	r.used -= p.size
	if r.freed != nil {
		close(r.freed)
		r.freed = nil
	}
}
