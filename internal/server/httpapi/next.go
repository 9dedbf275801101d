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

func (c call) next() error {
	n, err := c.count()
	if err != nil {
		return err
	}
	form, err := c.form()
	if err != nil {
		return err
	}
	space, err := c.open(c.value)
	if err != nil {
		return err
	}
	return c.draw(space, n, form, c.listShape(form == firn.Decimal && space.FitsJS()))
}

// draw answers with n new IDs.
func (c call) draw(space *service.OpenSpace, n int64, form firn.Form, sh shape) error {
	batch, err := space.DrawFor(c.ctx(), c.access, c.conn.place, n)
	if err != nil {
		return err
	}
	c.conn.drawn = drawn{batch: batch, form: form, frame: sh.frame}
	c.sendList(sh, len(batch.IDs), idtext.MaxSize, &c.conn.drawn)
	return nil
}

// drawn are the items of a list of IDs.
type drawn struct {
	batch *service.Batch
	form  firn.Form
	frame idtext.Frame
	room  [2 * idtext.MaxSize]byte // for width
}

func (d *drawn) appendTo(dst []byte, from, to int) []byte {
	return idtext.Append(dst, d.batch.IDs[from:to], d.form, d.frame)
}

func (d *drawn) release() {
	d.batch.Release()
	d.batch = nil
}

// size seldom needs to measure each ID, as no form gives a larger one a shorter text.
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
	return len(idtext.Append(d.room[:0], []firn.ID{id}, d.form, d.frame))
}
