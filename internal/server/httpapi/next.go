package httpapi

import (
	"errors"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/idtext"
	"github.com/firnid/firn/internal/server/service"
)

// errNoDraw ends a request with success and no body, at the point where GET would draw.
var errNoDraw = errors.New("the method draws nothing")

// open returns a space to draw from. For HEAD and OPTIONS it only checks that
// there is one, since even opening reserves.
func (c call) open(name string) (*service.OpenSpace, error) {
	if !c.r.IsHead() && !c.r.IsOptions() {
		return c.svc.Space(c.ctx(), c.access, name)
	}
	if _, err := c.svc.Lookup(c.ctx(), c.access, name); err != nil {
		return nil, err
	}
	return nil, errNoDraw
}

// openForIntegers is open for the routes whose callers take nothing else.
func (c call) openForIntegers(name string) (*service.OpenSpace, error) {
	space, err := c.open(name)
	if err != nil {
		return nil, err
	}
	return space, space.CheckIntegers()
}

func (c call) next() error {
	n, err := c.count()
	if err != nil {
		return err
	}
	form, err := c.form()
	if err != nil {
		return err
	}
	req := service.Request{Count: n}
	if text := c.params.Get("key"); text != "" {
		if req.Key, err = c.svc.ParseKey(text); err != nil {
			return err
		}
	}
	space, err := c.open(c.value)
	if err != nil {
		return err
	}
	if err := c.svc.CheckForm(&space.Definition, form); err != nil {
		return err
	}
	batch, err := space.DrawFor(c.ctx(), c.access, c.conn.place, req)
	if err == nil {
		c.sendBatch(batch, form, c.listShape(form == firn.Decimal && space.FitsJS() && !space.HasPattern()))
	}
	return err
}

// drawIntegers answers with n new numbers of a space from openForIntegers, without any pattern.
func (c call) drawIntegers(space *service.OpenSpace, n int64, sh shape) error {
	batch, err := space.DrawFor(c.ctx(), c.access, c.conn.place, service.Request{Count: n})
	if err == nil {
		batch.Stencil = nil
		c.sendBatch(batch, firn.Decimal, sh)
	}
	return err
}

func (c call) sendBatch(batch *service.Batch, form firn.Form, sh shape) {
	c.conn.drawn = drawn{batch: batch, form: form, frame: sh.frame}
	c.sendList(sh, len(batch.IDs), batch.MaxSize(), &c.conn.drawn)
}

// drawn are the items of a list of IDs.
type drawn struct {
	batch *service.Batch
	form  firn.Form
	frame idtext.Frame
	room  [idtext.MaxTextSize]byte // for width
}

func (d *drawn) appendTo(dst []byte, from, to int) []byte {
	return d.batch.Append(dst, d.batch.IDs[from:to], d.form, d.frame)
}

func (d *drawn) release() {
	d.batch.Release()
	d.batch = nil
}

// size seldom needs to measure each ID, as no form or pattern gives a larger one a shorter text.
func (d *drawn) size() (total int) {
	ids := d.batch.IDs
	least, most := ids[0], ids[0]
	for _, id := range ids {
		least, most = min(least, id), max(most, id)
	}
	if width := d.width(least); least == most || width == d.width(most) {
		return width * len(ids)
	}
	for _, id := range ids {
		total += d.width(id)
	}
	return total
}

func (d *drawn) width(id firn.ID) int {
	return len(d.batch.Append(d.room[:0], []firn.ID{id}, d.form, d.frame))
}
