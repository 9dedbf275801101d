package service

import (
	"context"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/idtext"
	"github.com/firnid/firn/pattern"
)

const (
	// smallBatch IDs take less memory than a connection's buffers, and are not rationed.
	smallBatch = 1024
	// batchMemory is how many IDs of larger batches may be in memory at once:
	// 16 MiB, however many clients ask and however slowly they read.
	batchMemory = 2 << 20
)

// A Request asks for a batch.
type Request struct {
	Count int64
	Key   *int64 // for a layout's key field
	// Weight is how many IDs the batch counts as in the ration of memory, if that is
	// more than Count: for a caller that keeps all of its text at once.
	Weight int64
}

// A Batch is drawn IDs. Write them out in pieces, and then call Release.
type Batch struct {
	IDs []firn.ID
	// Stencil is set if the space has a pattern. IDs are then only the numbers in its texts, and may repeat.
	Stencil *pattern.Stencil

	service *Service
	memory  *portion // nil for a small batch
	class   int      // its capacity is smallBatch << class
}

// batchPools recycles batches by class.
type batchPools [8]sync.Pool

// Draw is DrawFor for nobody in particular. It suits a batch of up to 1,024 IDs,
// which is not rationed.
func (sp *OpenSpace) Draw(ctx context.Context, n int64) (*Batch, error) {
	return sp.DrawFor(ctx, &sp.service.anyone, nil, Request{Count: n})
}

// DrawFor returns new IDs, or an error and none. If the batch has to give way
// to another token's before it is released, the connection is cut.
func (sp *OpenSpace) DrawFor(ctx context.Context, access *Access, conn *Connection, req Request) (*Batch, error) {
	s := sp.service
	if req.Count < 1 || req.Count > MaxBatch {
		return nil, s.Refuse(Invalid, "a batch has 1 to %d IDs, not %d", MaxBatch, req.Count)
	}
	if err := sp.checkKey(req.Key); err != nil {
		return nil, err
	}
	if class := bits.Len64(uint64(req.Count-1) / smallBatch); class > 0 || req.Weight > smallBatch {
		return sp.drawLarge(ctx, access, conn, req, class)
	}
	wait := limitWait(ctx)
	defer wait.end()
	b, err := sp.fill(wait, req, 0, nil)
	return b, s.counted(err)
}

func (sp *OpenSpace) drawLarge(ctx context.Context, access *Access, conn *Connection, req Request, class int) (*Batch, error) {
	const tooMany = "too many large batches are being sent: try again, or ask for at most %d IDs"
	s, small := sp.service, smallBatch*req.Count/max(req.Count, req.Weight)
	ctx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	var settled atomic.Bool // by the first to come: the end of drawing, or an eviction
	memory := &portion{token: access.token, size: max(smallBatch<<class, req.Weight), evict: func() {
		if !settled.Swap(true) {
			cancel()
		} else if conn != nil {
			conn.cut()
		}
	}}
	if !s.memory.await(ctx, memory) {
		return nil, s.RefuseWait(ctx, tooMany, small)
	}
	b, err := sp.fill(ctx, req, class, memory)
	if evicted := settled.Swap(true); !evicted {
		return b, s.counted(err)
	}
	if err == nil {
		b.Release()
	}
	return nil, s.Refuse(Busy, tooMany, small)
}

func (sp *OpenSpace) fill(ctx context.Context, req Request, class int, memory *portion) (*Batch, error) {
	b, ok := sp.service.batches[class].Get().(*Batch)
	if !ok {
		b = &Batch{IDs: make([]firn.ID, smallBatch<<class), service: sp.service, class: class}
	}
	b.IDs, b.Stencil, b.memory = b.IDs[:req.Count], nil, memory
	fill := func(source firn.Source) (err error) {
		switch {
		case req.Key != nil:
			return source.(*firn.Generator).FillWith(ctx, *req.Key, b.IDs)
		case sp.HasPattern():
			b.Stencil, err = source.(*firn.Counter).Draw(ctx, b.IDs)
			return err
		}
		return source.Fill(ctx, b.IDs)
	}
	if err := sp.retry(ctx, fill(sp.source), fill); err != nil {
		b.Release()
		return nil, err
	}
	return b, nil
}

// Append appends some of the batch's IDs in a frame: in the space's pattern, or else in a form.
func (b *Batch) Append(dst []byte, ids []firn.ID, form firn.Form, frame idtext.Frame) []byte {
	if b.Stencil != nil {
		return idtext.AppendTexts(dst, b.Stencil, ids, frame)
	}
	return idtext.Append(dst, ids, form, frame)
}

// MaxSize returns the most bytes that Append takes for one ID.
func (b *Batch) MaxSize() int {
	if b.Stencil != nil {
		return idtext.MaxTextSize
	}
	return idtext.MaxSize
}

// Release ends the use of the batch and its IDs.
func (b *Batch) Release() {
	s, memory := b.service, b.memory
	b.memory = nil
	s.batches[b.class].Put(b)
	if memory != nil {
		s.memory.release(memory)
	}
}
