package service

import (
	"context"
	"math/bits"
	"sync"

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
	class   int // its capacity is smallBatch << class
}

// batchPools recycles batches by class.
type batchPools [8]sync.Pool

// Draw returns n new IDs, or an error and none.
func (sp *OpenSpace) Draw(ctx context.Context, n int64) (*Batch, error) {
	s := sp.service
	if n < 1 || n > MaxBatch {
		return nil, s.Refuse(Invalid, "a batch has 1 to %d IDs, not %d", MaxBatch, n)
	}
	class := bits.Len64(uint64(n-1) / smallBatch)
	// The library limits a wait for the store. A wait for the clock needs a limit
	// only if the batch spans many ticks, and a timer costs more than a few IDs.
	if class > 0 || sp.Definition.Kind() == firn.KindSnowflake && n > sp.Definition.Layout.PerTick() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, MaxWait)
		defer cancel()
	}
	if class > 0 && s.memory.Acquire(ctx, smallBatch<<class) != nil {
		return nil, s.Refuse(Busy, "too many large batches are being sent: try again, or ask for at most %d IDs", smallBatch)
	}
	b, ok := s.batches[class].Get().(*Batch)
	if !ok {
		b = &Batch{IDs: make([]firn.ID, smallBatch<<class), service: s, class: class}
	}
	b.IDs = b.IDs[:n]
	fill := func(source firn.Source) error { return source.Fill(ctx, b.IDs) }
	if err := sp.retry(ctx, fill(sp.source), fill); err != nil {
		b.Release()
		return nil, err
	}
	return b, nil
}

// Release ends the use of the batch and its IDs.
func (b *Batch) Release() {
	s, class := b.service, b.class
	s.batches[class].Put(b)
	if class > 0 {
		s.memory.Release(smallBatch << class)
	}
}
