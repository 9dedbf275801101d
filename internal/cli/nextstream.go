package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/idtext"
	"github.com/firnid/firn/pattern"
)

// maxBatch is the most IDs that are written at once, and that are drawn at once
// unless each draw costs a write to the store.
const maxBatch = 4096

// An ordered counter is drawn in blocks. One cannot be given back, so a block for
// the whole count would let a closed pipe use up the counter. Instead each is as
// large as all before it, which keeps the writes few and the loss in proportion.
const (
	firstBlock   = 1 << 16
	largestBlock = 1 << 20
)

type fillFunc func(ctx context.Context, ids []firn.ID) error

// stream writes the IDs of d in constant memory.
func (a *app) stream(ctx context.Context, out io.Writer, source firn.Source, d draw) error {
	var (
		fill        fillFunc         = source.Fill
		least, most int64            = maxBatch, maxBatch // in one draw
		stencil     *pattern.Stencil                      // of the latest draw
	)
	switch source := source.(type) {
	case *firn.Generator:
		// So no ID is held back for longer than a tick, however slow the layout.
		most = min(most, source.Layout().PerTick())
		if d.key != nil {
			fill = func(ctx context.Context, ids []firn.ID) error { return source.FillWith(ctx, *d.key, ids) }
		}
	case *firn.Counter:
		if source.Spec().Ordered {
			least, most = firstBlock, largestBlock
		}
		if source.Spec().Pattern != "" {
			fill = func(ctx context.Context, ids []firn.ID) (err error) {
				stencil, err = source.Draw(ctx, ids)
				return err
			}
		}
	}
	room := make([]firn.ID, min(d.count, most))
	var text []byte
	for drawn := int64(0); drawn < d.count; {
		ids := room[:min(d.count-drawn, max(least, drawn), most)]
		if err := a.fill(ctx, fill, ids); err != nil {
			return err
		}
		drawn += int64(len(ids))
		for batch := range slices.Chunk(ids, maxBatch) {
			if stencil != nil {
				text = idtext.AppendTexts(text[:0], stencil, batch, idtext.Line)
			} else {
				text = idtext.Append(text[:0], batch, d.form, idtext.Line)
			}
			if _, err := out.Write(text); err != nil {
				return err
			}
		}
	}
	return nil
}

// fill makes one draw within the timeout.
func (a *app) fill(ctx context.Context, fill fillFunc, ids []firn.ID) error {
	for ctx.Err() == nil {
		deadline := time.Now().Add(a.timeout)
		waiting, cancel := context.WithDeadline(ctx, deadline)
		err := fill(waiting, ids)
		cancel()
		// A deadline missed by this much passed while the process was stopped,
		// as by Ctrl-Z, which is no reason to give up.
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(deadline) < time.Second {
			return err
		}
	}
	return ctx.Err()
}
