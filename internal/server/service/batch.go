package service

import (
	"context"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/firnid/firn"
)

const (
	// smallBatch IDs take less memory than a connection's buffers, and are not rationed.
	smallBatch = 1024
	// batchMemory is how many IDs of larger batches may be in memory at once:
	// 16 MiB, however many clients ask and however slowly they read.
	batchMemory = 2 << 20
)

// A Batch is drawn IDs. Write them out in pieces, and then call Release.
type Batch struct {
	IDs []firn.ID

	service *Service
	memory  *portion // nil for a small batch
	class   int      // its capacity is smallBatch << class
}

// batchPools recycles batches by class.
type batchPools [8]sync.Pool

// Draw is DrawFor for nobody in particular. It suits a batch of up to 1,024 IDs,
// which is not rationed.
func (sp *OpenSpace) Draw(ctx context.Context, n int64) (*Batch, error) {
	return sp.DrawFor(ctx, &sp.service.anyone, nil, n)
}

// DrawFor returns n new IDs, or an error and none. If the batch has to give way
// to another token's before it is released, the connection is cut.
func (sp *OpenSpace) DrawFor(ctx context.Context, access *Access, conn *Connection, n int64) (*Batch, error) {
	s := sp.service
	if n < 1 || n > MaxBatch {
		return nil, s.Refuse(Invalid, "a batch has 1 to %d IDs, not %d", MaxBatch, n)
	}
	if class := bits.Len64(uint64(n-1) / smallBatch); class > 0 {
		return sp.drawLarge(ctx, access, conn, n, class)
	}
	wait := limitWait(ctx)
	defer wait.end()
	b, err := sp.fill(wait, n, 0, nil)
	return b, s.counted(err)
}

func (sp *OpenSpace) drawLarge(ctx context.Context, access *Access, conn *Connection, n int64, class int) (*Batch, error) {
	const tooMany = "too many large batches are being sent: try again, or ask for at most %d IDs"
	s := sp.service
	ctx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	var settled atomic.Bool // by the first to come: the end of drawing, or an eviction
	memory := &portion{token: access.token, size: smallBatch << class, evict: func() {
		if !settled.Swap(true) {
			cancel()
		} else if conn != nil {
			conn.cut()
		}
	}}
	if !s.memory.await(ctx, memory) {
		return nil, s.RefuseWait(ctx, tooMany, smallBatch)
	}
	b, err := sp.fill(ctx, n, class, memory)
	if evicted := settled.Swap(true); !evicted {
		return b, s.counted(err)
	}
	if err == nil {
		b.Release()
	}
	return nil, s.Refuse(Busy, tooMany, smallBatch)
}

func (sp *OpenSpace) fill(ctx context.Context, n int64, class int, memory *portion) (*Batch, error) {
	b, ok := sp.service.batches[class].Get().(*Batch)
	if !ok {
		b = &Batch{IDs: make([]firn.ID, smallBatch<<class), service: sp.service, class: class}
	}
	b.IDs, b.memory = b.IDs[:n], memory
	fill := func(source firn.Source) error { return source.Fill(ctx, b.IDs) }
	if err := sp.retry(ctx, fill(sp.source), fill); err != nil {
		b.Release()
		return nil, err
	}
	return b, nil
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
