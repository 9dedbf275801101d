package respapi

import "github.com/firnid/firn/internal/server/service"

// A transaction has at most maxQueued commands, of maxQueue bytes in all.
const (
	maxQueued = 100_000
	maxQueue  = 8 << 20
)

// A transaction is the commands since MULTI. It issues nothing before EXEC.
type transaction struct {
	open    bool
	aborted bool // a command was refused, so EXEC runs none
	count   int
	queue   []byte // the commands as they came
	held    int64  // of [service.MaxPending]
	holds   []*service.Hold
}

func (c *session) multi([][]byte) {
	if c.transaction.open {
		c.invalid("MULTI calls can not be nested")
		return
	}
	c.transaction.open = true
	c.ok()
}

func (c *session) enqueue(raw []byte) {
	t := &c.transaction
	if !t.aborted {
		if err := c.makeRoom(len(raw)); err != nil {
			c.refuse(err)
			c.abortTransaction()
			return
		}
		t.queue = append(t.queue, raw...)
		t.count++
	}
	c.status("QUEUED")
}

// makeRoom grows the queue for one more command. Its first chunk is not
// rationed, so a small transaction works however busy the server is.
func (c *session) makeRoom(size int) error {
	t := &c.transaction
	size += len(t.queue)
	if t.count == maxQueued || size > maxQueue {
		return c.service.Refuse(service.Invalid, "a transaction has at most %d commands and %d MiB: split it, or use NEXT space n", maxQueued, maxQueue>>20)
	}
	if size <= max(cap(t.queue), chunkSize) {
		return nil
	}
	grown := int64(min(2*size, maxQueue))
	hold := new(service.Hold)
	if !c.link.place.Hold(hold, grown-t.held) {
		return c.service.Refuse(service.Busy, "too many long transactions and pipelines are waiting: try again, or use NEXT space n")
	}
	t.holds = append(t.holds, hold)
	t.queue, t.held = append(make([]byte, 0, grown), t.queue...), grown
	return nil
}

func (c *session) exec([][]byte) {
	t := &c.transaction
	switch {
	case !t.open:
		c.invalid("EXEC without MULTI")
	case t.aborted:
		c.fail("EXECABORT", "Transaction discarded because of previous errors.")
	default:
		t.open = false
		c.array(t.count)
		c.answer(t.queue)
	}
	c.endTransaction()
}

func (c *session) discard([][]byte) {
	if !c.transaction.open {
		c.invalid("DISCARD without MULTI")
		return
	}
	c.endTransaction()
	c.ok()
}

// abortTransaction dooms the transaction, if one is open.
func (c *session) abortTransaction() {
	if c.transaction.open {
		c.endTransaction()
		c.transaction.open, c.transaction.aborted = true, true
	}
}

func (c *session) endTransaction() {
	t := &c.transaction
	if t.held > 0 {
		for _, hold := range t.holds {
			c.link.place.Release(hold)
		}
		t.queue = nil
		clear(c.words[:]) // they point into the queue
	}
	*t = transaction{queue: t.queue[:0]}
}
