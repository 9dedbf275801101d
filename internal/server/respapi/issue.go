package respapi

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/idtext"
	"github.com/firnid/firn/internal/server/service"
)

const (
	// maxInteger is the largest integer reply that every JavaScript client reads
	// exactly. Some add a digit's character code before they subtract that of '0'.
	maxInteger = 1<<53 - '0'
	// maxSeries is the most commands that share one draw.
	maxSeries = 1024
	// piece is the most bytes of IDs that are written between checks for a full buffer.
	piece = 4 << 10
)

// A form is how a reply carries an ID.
type form uint8

const (
	none form = iota
	text
	integer
)

// A series is adjacent commands that each ask for one ID of the same space. They
// share one look-up and one draw, and so for an ordered counter one write.
type series struct {
	name  []byte // points into the input, so the series is settled before that moves
	form  form
	count int64
}

// join adds a command to the series, or starts another.
func (c *session) join(name []byte, f form) {
	s := &c.series
	if s.count == maxSeries || s.form != f || !bytes.Equal(s.name, name) {
		c.settle()
	}
	s.name, s.form = name, f
	s.count++
}

// settle answers the commands of the series.
func (c *session) settle() {
	s := c.series
	if s.count == 0 {
		return
	}
	c.series = series{}
	space, err := c.space(s.name)
	for most := s.count; err == nil && s.count > 0 && !c.ended(); {
		n := min(most, s.count)
		if err = c.issue(space, n, s.form); err == nil {
			s.count -= n
		} else if n > 1 && errors.Is(err, firn.ErrExhausted) {
			most, err = n/2, nil // the first commands still get the last numbers
		}
	}
	for ; err != nil && s.count > 0; s.count-- {
		c.refuse(err)
		c.flushIfFull()
	}
}

func (c *session) space(name []byte) (*service.OpenSpace, error) {
	if err := c.refuseJava(name); err != nil {
		return nil, err
	}
	return c.service.Space(c.server.ctx, c.access, string(name))
}

// issue writes n replies of one ID each, or returns an error and writes none.
func (c *session) issue(space *service.OpenSpace, n int64, f form) error {
	if f == integer {
		if err := space.CheckIntegers(); err != nil {
			return err
		}
		if err := c.checkSize(space, 1); err != nil {
			return err
		}
	}
	if n == 1 && !space.HasPattern() {
		id, err := space.Next(c.server.ctx)
		if err == nil && f == integer {
			c.writeIntegers(space, []firn.ID{id})
		} else if err == nil {
			c.out = idtext.Append(c.out, []firn.ID{id}, firn.Decimal, idtext.BulkString)
			c.flushIfFull()
		}
		return err
	}
	batch, err := space.Draw(c.server.ctx, n)
	if err != nil {
		return err
	}
	defer batch.Release()
	if f == integer {
		c.writeIntegers(space, batch.IDs)
	} else {
		c.writeTexts(batch)
	}
	return nil
}

func (c *session) writeTexts(batch *service.Batch) {
	for ids := range slices.Chunk(batch.IDs, piece/batch.MaxSize()) {
		c.out = batch.Append(c.out, ids, firn.Decimal, idtext.BulkString)
		c.flushIfFull()
	}
}

func (c *session) writeIntegers(space *service.OpenSpace, ids []firn.ID) {
	for _, id := range ids {
		if id <= maxInteger || c.server.options.AllowLargeIntegers {
			c.integer(int64(id))
		} else { // which checkSize could not foresee
			if !space.Definition.Counter.Shuffled {
				c.server.outgrown.Store(space.Definition.Name, nil)
			}
			c.refuse(c.wouldRound(space))
		}
		c.flushIfFull()
	}
}

// checkSize refuses an integer reply for the last of n IDs that is known to be too
// large, before any is used up. A snowflake or a shuffled counter is judged by
// its whole range, so that it does not work at first and fail later.
func (c *session) checkSize(space *service.OpenSpace, n int64) error {
	if c.server.options.AllowLargeIntegers || space.Max() <= maxInteger {
		return nil
	}
	d := &space.Definition
	_, large := c.server.outgrown.Load(d.Name)
	if d.Kind() == firn.KindCounter && !d.Counter.Shuffled {
		large = large || d.Next > maxInteger-firn.ID(n-1)
	} else {
		large = large || !space.FitsJS()
	}
	if large {
		return c.wouldRound(space)
	}
	return nil
}

func (c *session) wouldRound(space *service.OpenSpace) error {
	return c.service.Refuse(service.Invalid, "space %q has IDs above %d, which JavaScript clients round in an integer reply: "+
		"use NEXT %[1]s, which gives a string, or start the server with --allow-large-integers", space.Definition.Name, int64(maxInteger))
}

// count reads how many IDs a command asks for.
func (c *session) count(arg []byte, most int64) (int64, error) {
	n, err := strconv.ParseInt(string(arg), 10, 64)
	if err != nil || n < 1 || n > most {
		return 0, c.service.Refuse(service.Invalid, "value is not an integer or out of range: ask for 1 to %d IDs, not %.40q", most, arg)
	}
	return n, nil
}

// request reads what follows the space in NEXT, and reports whether that has a count.
func (c *session) request(args [][]byte) (req service.Request, counted bool, err error) {
	req.Count = 1
	if counted = !is(args[0], "KEY"); counted {
		req.Count, err = c.count(args[0], service.MaxBatch)
		args = args[1:]
	}
	switch {
	case err != nil || len(args) == 0:
	case len(args) == 2 && is(args[0], "KEY"):
		req.Key, err = c.service.ParseKey(string(args[1]))
	default:
		err = c.service.Refuse(service.Invalid, "syntax error: use %s", c.server.commands["next"].usage)
	}
	return req, counted, err
}

// next answers NEXT with a count or a key. With neither it joins a series.
func (c *session) next(args [][]byte) {
	req, counted, err := c.request(args[1:])
	var space *service.OpenSpace
	if err == nil {
		space, err = c.space(args[0])
	}
	var batch *service.Batch
	if err == nil {
		batch, err = space.DrawFor(c.server.ctx, c.access, c.link.place, req)
	}
	if err != nil {
		c.refuse(err)
		return
	}
	defer batch.Release()
	if counted {
		c.array(len(batch.IDs))
	}
	c.writeTexts(batch)
}

func (c *session) incrBy(args [][]byte) {
	n, err := c.count(args[1], service.MaxBlock)
	var space *service.OpenSpace
	if err == nil {
		space, err = c.space(args[0])
	}
	if err == nil {
		err = c.reserve(space, n)
	}
	if err != nil {
		c.refuse(err)
	}
}

// reserve writes the last of a block of n numbers.
func (c *session) reserve(space *service.OpenSpace, n int64) error {
	if n == 1 {
		return c.issue(space, 1, integer)
	}
	// A Redis caller takes all n integers up to the reply for its own. With an
	// increment of 2, half of those would be another region's.
	if d := &space.Definition; d.Kind() != firn.KindCounter || d.Counter.Shuffled || d.Counter.Increment != 1 {
		return c.service.Refuse(service.Invalid, "space %q does not count in steps of 1, so it has no unbroken block for INCRBY: use NEXT %[1]s %d", d.Name, n)
	}
	if err := c.checkSize(space, n); err != nil {
		return err
	}
	block, err := space.Reserve(c.server.ctx, n)
	if err == nil {
		c.writeIntegers(space, []firn.ID{block.Last()})
	}
	return err
}
