package counter

import (
	"errors"
	"fmt"

	"github.com/firnid/firn/internal/core/era"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
)

// A writePlan is what one write of a counter is to achieve.
type writePlan struct {
	requests []*request
	stock    stock  // a copy, of which only the numbers are used
	tail     uint64 // the size of the stock's last block
	probe    bool   // write even if there is nothing to reserve
}

// needed returns how many positions the requests need, out of those from `from`
// up to end. For each it also returns an error if not even all those would serve it.
func (p writePlan) needed(def record.Counter, from, end uint64) (size uint64, refusals []error) {
	p.stock.left = end - min(from, end)
	refusals = make([]error, len(p.requests))
	for i, r := range p.requests {
		available := p.stock.left + p.stock.size
		if r.unbroken {
			available = p.stock.left
			if from == p.stock.end {
				available += p.tail
			}
		}
		if r.n > available {
			refusals[i] = fmt.Errorf("%w for this call: it asks for %d, and %d remain up to the max, %d; %s",
				errs.ErrExhausted, r.n, available, def.Max, WhenUsedUp(def.Dated()))
		} else if size+r.n <= available { // otherwise the next round sees what the earlier ones left
			size = min(size+r.n, p.stock.left)
		}
	}
	return size, refusals
}

// WhenUsedUp returns the way out for a counter that has too few numbers left.
func WhenUsedUp(dated bool) string {
	if dated {
		return "the count restarts in the next period, so wait for that, or create a counter with a wider {n}"
	}
	return "a counter never wraps, so create another"
}

// A grant is how much of a plan one write can carry out.
type grant struct {
	size     uint64
	refusals []error // for each request: not nil if the counter has too few left
	blocked  []error // for each request: not nil if it has to wait for the limit
	limited  bool    // whether the limit kept the size down
}

// grant decides how many positions to reserve in a record, starting at from,
// and raises its reach for those that have to wait.
func (p writePlan) grant(v *era.View, r *record.Record, from uint64) (g grant) {
	def := r.Counter
	var ahead uint64
	if !def.Ordered {
		p.stock.left = def.Size() - from
		ahead = p.stock.shortfall()
	}
	g.size, g.refusals = p.needed(def, from, def.Size())
	g.size = max(g.size, ahead)
	wanted := g.size
	limit := v.Want(r, from+wanted)
	if limit == def.Size() {
		return g
	}
	// Fetching ahead leaves half a slack for others' calls. Within that half,
	// a call that waits anyway takes a little more.
	room := limit - min(from, limit)
	spare := room - min(def.SlackOrDefault()/2, room)
	if len(p.requests) > 0 {
		spare = max(spare, room/8)
	}
	g.size, g.blocked = p.needed(def, from, limit)
	g.size = max(g.size, min(ahead, spare))
	g.limited = g.size < min(ahead, wanted) || errors.Join(g.blocked...) != nil
	return g
}
