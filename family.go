package firn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/openset"
	"github.com/firnid/firn/pattern"
)

// memberWait limits the opening of a member, and a call that waits for one.
const memberWait = 10 * time.Second

// FamilyOptions adjust a [Family]. The zero value is the safe choice.
type FamilyOptions struct {
	// CounterOptions are those of every member.
	CounterOptions

	// IdleTimeout is how long a member issues nothing before it is closed, which
	// gives its unused numbers back. The default is 10m, and the least is 1s.
	IdleTimeout time.Duration

	// MaxOpen is how many members can be open at once. A call for one more fails
	// with [ErrUnavailable]. The default is 20,000.
	MaxOpen int
}

// A Family issues the numbers of all the members of a family, such as "order:*".
// It is safe for concurrent use, and one serves a whole process.
//
// Its methods are those of a [Counter], and take the member: "acme" stands for
// the counter "order:acme". A call opens the member if need be, which waits for
// the store.
type Family struct {
	store   Store
	name    string
	opts    FamilyOptions
	members *openset.Set[*Counter]
	places  atomic.Int64 // members that are open or being opened
	close   func() error
}

// OpenFamily opens a family that [CreateCounter] made. For any other name it
// fails with [ErrNotFound]. ctx covers opening only.
func OpenFamily(ctx context.Context, store Store, name string, opts FamilyOptions) (*Family, error) {
	opts.IdleTimeout = cmp.Or(opts.IdleTimeout, openset.DefaultIdleTimeout)
	opts.MaxOpen = cmp.Or(opts.MaxOpen, openset.DefaultLimit)
	switch {
	case !spacename.IsFamily(name):
		return nil, errs.InSpace(name, errs.Like(ErrNotFound, `a family's name ends in ":*": add that, or use OpenCounter`))
	case opts.IdleTimeout < time.Second:
		return nil, errs.InSpace(name, fmt.Errorf("IdleTimeout is %v: use 1s or more, or 0 for the default", opts.IdleTimeout))
	case opts.MaxOpen < 0:
		return nil, errs.InSpace(name, fmt.Errorf("MaxOpen is %d: use 1 or more, or 0 for the default", opts.MaxOpen))
	}
	if _, err := opts.hold(); err != nil {
		return nil, errs.InSpace(name, err)
	}
	if _, err := Lookup(ctx, store, name); err != nil {
		return nil, err
	}
	f := &Family{store: store, name: name, opts: opts}
	f.members = openset.New(openset.Config[*Counter]{
		IdleTimeout: opts.IdleTimeout,
		Issued:      func(c *Counter) uint64 { return c.Status().Issued },
		Close:       (*Counter).Close,
		Warn:        func(err error) { spaceLogger(opts.Logger, name).Warn("closing a member failed", "error", err) },
		Withdrawn:   func(*Counter) { f.places.Add(-1) },
	})
	eras := WatchEra(store, opts.Logger) // so that no member has to read the era anew
	f.close = sync.OnceValue(func() error {
		defer eras.Close()
		return f.members.Close()
	})
	return f, nil
}

// Next returns a new number of a member. See [Counter.Next].
func (f *Family) Next(ctx context.Context, member string) (ID, error) {
	return inMember(ctx, f, member, (*Counter).Next)
}

// NextText returns a new number of a member, written in the family's pattern or
// else in decimal.
func (f *Family) NextText(ctx context.Context, member string) (string, error) {
	return inMember(ctx, f, member, (*Counter).NextText)
}

// Fill fills ids with new numbers of a member. See [Counter.Fill].
func (f *Family) Fill(ctx context.Context, member string, ids []ID) error {
	_, err := inMember(ctx, f, member, func(c *Counter, ctx context.Context) (struct{}, error) { return struct{}{}, c.Fill(ctx, ids) })
	return err
}

// Draw is Fill for text. See [Counter.Draw].
func (f *Family) Draw(ctx context.Context, member string, numbers []ID) (*pattern.Stencil, error) {
	return inMember(ctx, f, member, func(c *Counter, ctx context.Context) (*pattern.Stencil, error) { return c.Draw(ctx, numbers) })
}

// Reserve returns one unbroken block of a member's numbers. See [Counter.Reserve].
func (f *Family) Reserve(ctx context.Context, member string, n int64) (Block, error) {
	return inMember(ctx, f, member, func(c *Counter, ctx context.Context) (Block, error) { return c.Reserve(ctx, n) })
}

// Close closes every member, as [Counter.Close] does. Later calls return [ErrClosed].
func (f *Family) Close() error { return f.close() }

// inMember makes a call on a member's counter, and again if that is closed under it.
func inMember[R any](ctx context.Context, f *Family, member string, call func(*Counter, context.Context) (R, error)) (result R, err error) {
	err = ErrClosed
	if c, ok := f.members.Open.Load(member); ok {
		if result, err = call(c.(*Counter), ctx); err == nil {
			return result, nil
		}
	}
	if _, limited := ctx.Deadline(); !limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, memberWait)
		defer cancel()
	}
	err = openset.Retry(err, func() (*Counter, error) { return f.member(ctx, member) }, func(c *Counter) (err error) {
		result, err = call(c, ctx)
		return err
	})
	return result, err
}

// A memberError already names its member.
type memberError struct{ error }

func (f *Family) member(ctx context.Context, member string) (*Counter, error) {
	if member == "" {
		return nil, errs.InSpace(f.name, errors.New("the member's name is empty: give the part that stands for the *"))
	}
	name := spacename.MemberPrefix(f.name) + member
	c, err := f.members.Get(ctx, member, func(ctx context.Context, _ func()) (*Counter, error) {
		c, err := f.openMember(ctx, name)
		if err != nil {
			f.places.Add(-1)
			return nil, memberError{err}
		}
		return c, nil
	})
	if named, ok := errors.AsType[memberError](err); ok {
		return nil, named.error
	}
	return c, errs.InSpace(name, err)
}

// openMember takes a place, even if it fails.
func (f *Family) openMember(ctx context.Context, name string) (*Counter, error) {
	if f.places.Add(1) > int64(f.opts.MaxOpen) {
		return nil, errs.InSpace(name, errs.Like(ErrUnavailable,
			fmt.Sprintf("its family has its limit of %d open members: wait for idle ones to close, or raise MaxOpen", f.opts.MaxOpen)))
	}
	ctx, cancel := context.WithTimeout(ctx, memberWait)
	defer cancel()
	return OpenCounter(ctx, f.store, name, f.opts.CounterOptions)
}
