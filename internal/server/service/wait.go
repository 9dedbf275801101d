package service

import (
	"context"
	"sync"
)

// A limitedWait is a context that ends MaxWait after it was first waited on. Only
// what waits asks for Done, so a request that does not wait costs no timer.
// That first call must be made by the goroutine that calls end.
type limitedWait struct {
	context.Context
	cancel context.CancelFunc // nil until then
}

var limitedWaits = sync.Pool{New: func() any { return new(limitedWait) }}

func limitWait(ctx context.Context) *limitedWait {
	w := limitedWaits.Get().(*limitedWait)
	w.Context = ctx
	return w
}

func (w *limitedWait) Done() <-chan struct{} {
	if w.cancel == nil {
		w.Context, w.cancel = context.WithTimeout(w.Context, MaxWait)
	}
	return w.Context.Done()
}

func (w *limitedWait) end() {
	if w.cancel != nil {
		w.cancel() // and it is not reused, as a context made from it may still ask
		return
	}
	w.Context = nil
	limitedWaits.Put(w)
}
