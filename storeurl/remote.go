package storeurl

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/address"
	"github.com/firnid/firn/internal/core/record"
)

// A remote is a store on a server. It owns its client, and names itself in errors.
type remote struct {
	address.Closers
	name    string
	advice  func(error) string
	records firn.Store
}

func openURL(ctx context.Context, location string, kinds []Kind, mustExist bool) (Store, error) {
	a, err := address.Parse(location)
	if err != nil {
		return nil, fmt.Errorf("the store's URL is not valid: %w", err)
	}
	// Not as a URL: what hides passwords in logs would hide all up to any later @.
	r := &remote{name: strings.Replace(a.String(), "://", " at ", 1), advice: a.CertificateAdvice}
	connect, err := a.Configure(kinds)
	if err != nil {
		return nil, r.explain(err)
	}
	if r.records, r.Closers, err = connect(ctx, mustExist); err != nil {
		r.Close()
		// gRPC reports its own time-out as the closing of its socket, and only in words.
		if ctx.Err() == nil && (errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), net.ErrClosed.Error())) {
			err = fmt.Errorf("no answer in time, so check the host, the port and any firewall: %w", err)
		}
		return nil, r.explain(err)
	}
	if records, ok := r.records.(firn.HistoryStore); ok {
		return historyRemote{r, records}, nil
	}
	return r, nil
}

// A historyRemote is a remote whose store names its history.
type historyRemote struct {
	*remote
	source firn.HistoryStore
}

func (r historyRemote) History(ctx context.Context) (firn.History, error) {
	h, err := r.source.History(ctx)
	return h, r.explain(err)
}

func (r *remote) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := r.records.Get(ctx, key)
	return value, r.explain(err)
}

func (r *remote) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	records, err := r.records.List(ctx, prefix)
	return records, r.explain(err)
}

func (r *remote) Page(ctx context.Context, prefix, after string, limit int) (map[string][]byte, error) {
	records, err := record.PageOf(ctx, r.records, prefix, after, limit)
	return records, r.explain(err)
}

func (r *remote) CompareAndSwap(ctx context.Context, key string, old, value []byte) error {
	return r.explain(r.records.CompareAndSwap(ctx, key, old, value))
}

func (r *remote) explain(err error) error {
	if err == nil || errors.Is(err, firn.ErrConflict) {
		return err
	}
	if advice := r.advice(err); advice != "" {
		err = fmt.Errorf("%w: %s", err, advice)
	}
	return fmt.Errorf("store %s: %w", r.name, oneLine{err})
}

// oneLine flattens the lists that clients make of their failed attempts.
type oneLine struct{ error }

func (e oneLine) Unwrap() error { return e.error }
func (e oneLine) Error() string {
	return strings.NewReplacer(":\n\t", ": ", "\n\t", "; ", "\n", "; ").Replace(e.error.Error())
}
