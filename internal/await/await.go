// Package await gives a context to waits that take none.
package await

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// Result returns call's result, or the context's error as soon as that ends. The
// call then runs on, so it must not use memory that its caller may change.
func Result[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var zero T
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return zero, ctx.Err()
	case err := <-done:
		if err != nil {
			return zero, Ended(ctx, err)
		}
		return value, nil
	}
}

// Call is [Result] for a call that returns only an error.
func Call(ctx context.Context, call func() error) error {
	_, err := Result(ctx, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// Ended prefers the context's error to err, which a client may have made of it.
func Ended(ctx context.Context, err error) error {
	// A socket's or a server's copy of the deadline can fire first.
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return cmp.Or(ctx.Err(), err)
}

// Sleep waits for d, or until the context ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Each calls do for each item, several at a time and starting in order, and
// returns the error of the first item that has one.
func Each[T any](items []T, do func(T) error) error {
	if len(items) == 1 {
		return do(items[0])
	}
	var wg sync.WaitGroup
	failures, turns := make([]error, len(items)), make(chan struct{}, 16)
	for i, item := range items {
		turns <- struct{}{}
		wg.Go(func() {
			failures[i] = do(item)
			<-turns
		})
	}
	wg.Wait()
	return cmp.Or(failures...)
}
