package address

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// ErrIndependent refuses hosts that are not one cluster.
var ErrIndependent = errors.New("the hosts are not one cluster, and moving between them would repeat IDs: list only the members of one")

// An Identity remembers the first answer to "which cluster are you?".
type Identity struct{ first atomic.Pointer[string] }

// Check fails with ErrIndependent if id is not that answer.
func (i *Identity) Check(id string) error {
	if i.first.CompareAndSwap(nil, &id); *i.first.Load() != id {
		return ErrIndependent
	}
	return nil
}

// Survey probes all hosts at once, and reports whether all passed. It fails if
// none did, or if a probe returned ErrIndependent.
func (a Address) Survey(ctx context.Context, probe func(ctx context.Context, host string) error) (all bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, a.ConnectTimeout())
	defer cancel()
	errs := make([]error, len(a.Hosts))
	var probes sync.WaitGroup
	for i, host := range a.Hosts {
		probes.Go(func() {
			if errs[i] = probe(ctx, host); errs[i] != nil && len(a.Hosts) > 1 {
				errs[i] = fmt.Errorf("%s: %w", host, errs[i])
			}
		})
	}
	probes.Wait()
	switch err = errors.Join(errs...); {
	case errors.Is(err, ErrIndependent):
		return false, ErrIndependent
	case !slices.Contains(errs, nil):
		return false, err
	}
	return err == nil, nil
}

// ConnectTimeout is for one host. With several, it leaves a generator's first
// attempt at a write the time to pass a silent host and reach the next.
func (a Address) ConnectTimeout() time.Duration {
	if len(a.Hosts) > 1 {
		return 2 * time.Second
	}
	return 5 * time.Second
}
