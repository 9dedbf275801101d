package gate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/record"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/spaces"
)

func (v *visit) swap(ctx context.Context) error {
	if err := v.checkKey(); err != nil {
		return err
	}
	if len(v.New) == 0 || max(len(v.Old), len(v.New)) > longestValue || v.Old != nil && len(v.Old) == 0 {
		return service.Errorf(service.Invalid, "a value has 1 to %d bytes", longestValue)
	}
	if err := v.checkSwap(ctx); err != nil {
		return err
	}
	if v.Require != nil {
		ctx = firn.WithHistory(ctx, firn.History{Server: v.Require.Server, Data: v.Require.Data})
	}
	err := v.store.CompareAndSwap(ctx, v.Key, v.Old, v.New)
	if err != nil && !errors.Is(err, firn.ErrConflict) {
		return errs.Store("writing "+v.Key, err)
	}
	return err
}

// checkSwap judges the change from Old to New. Old needs no reading, since the
// swap does nothing unless that is what is stored.
func (v *visit) checkSwap(ctx context.Context) error {
	switch {
	case v.ownsAll():
		return nil
	case v.access.MayAdminister() && v.covers(v.Key):
		return v.checkShuffle(ctx)
	case v.Key == record.EraKey:
		return v.refuseEra(ctx)
	case !v.covers(v.Key):
		return v.errUncovered()
	}
	name := spaceOf(v.Key)
	old, errOld := record.Decode(v.Key, v.Old)
	next, errNext := record.Decode(v.Key, v.New)
	switch {
	case errOld != nil || errNext != nil || old.Retired || old.Moved || spacename.Check(name) != nil:
		return errNotReserving()
	case strings.HasPrefix(v.Key, record.SlotPrefix(name)):
		return v.checkSlot(ctx, name, old.Record, next.Record)
	case strings.HasPrefix(v.Key, record.PeriodPrefix):
		name = strings.TrimPrefix(v.Key, record.PeriodPrefix)
	case v.Key != record.SpaceKey(name):
		return v.checkNote(ctx, name, next.Record)
	case next.Counter.Dated():
		return errNotReserving() // that record only defines its periods
	}
	if !old.Exists() {
		return v.create(ctx, name, next.Record)
	}
	return v.checkCounter(ctx, old.Record, next.Record)
}

func errNotReserving() error {
	return service.Errorf(service.Forbidden, "the token may only reserve: to create, raise, retire or reclaim, use one with +admin")
}

// refuseEra tells a client that is merely behind to look again.
func (v *visit) refuseEra(ctx context.Context) error {
	if bytes.Equal(v.Old, v.New) { // a sidecar's test of its readiness
		return cmp.Or(v.svc.TryStore(ctx), firn.ErrConflict)
	}
	view, err := v.watcher.Named(ctx, true)
	if err != nil {
		return err
	}
	old, _ := record.Decode(v.Key, v.Old) // what is not a record is not the era
	if h := view.History(); old.Era == nil || old.Era.Token != view.Era.Token || v.Require != nil && (v.Require.Server != h.Server || v.Require.Data != h.Data) {
		return firn.ErrConflict
	}
	return service.Errorf(service.Forbidden, "only a token with +admin and every space may change the era. That takes in recovering, moving, and the first use of a hold over ten minutes. "+
		`If you asked for none of those, this process has seen writes that the store has lost: run "firn recover" as after a restore`)
}

// reserved returns old with those parts of next that a reservation writes, if
// its mark rises or is given back by the process that moved it.
func reserved(old, next record.Record) record.Record {
	if next.Mark >= old.Mark || old.Owner.Token != "" && old.Owner.Host == next.Owner.Host && old.Owner.PID == next.Owner.PID {
		old.Mark = next.Mark
	}
	old.Version, old.Nonce, old.Owner, old.Rewound = next.Version, next.Nonce, next.Owner, old.Rewound || next.Rewound
	return old
}

func (v *visit) checkSlot(ctx context.Context, name string, old, next record.Record) error {
	space, err := firn.Lookup(ctx, v.store, name)
	if err != nil {
		return err
	}
	if space.IsCounter() {
		return errNotReserving()
	}
	slot, _ := strconv.ParseInt(strings.TrimPrefix(v.Key, record.SlotPrefix(name)), 10, 64) // the key is compared below
	first, last := space.Workers.In(space.Layout)
	end := uint64(space.Layout.PerTick()) << space.Layout.Fields()[0].Bits
	allowed := reserved(old, next)
	allowed.Slot, allowed.Rewound = next.Slot, next.Rewound // which means nothing in a slot
	if next != allowed || v.Key != record.SlotKey(name, slot) || slot < first || slot > last || next.Mark > end {
		return errNotReserving()
	}
	return nil
}

// checkCounter lets a client make a counter skip for an era just as the server would.
func (v *visit) checkCounter(ctx context.Context, old, next record.Record) (err error) {
	if next.Stamp != old.Stamp {
		if v.view, err = v.watcher.Named(ctx, next.Stamp != v.view.Era.Stamp); err != nil {
			return err
		}
		if next.Stamp != v.view.Era.Stamp {
			return firn.ErrConflict // the client has yet to see the latest era
		}
		old = v.view.Heal(old)
	}
	allowed := reserved(old, next)
	allowed.Margin = next.Margin
	lowest := next.Mark
	if next.Margin != (record.Margin{}) {
		lowest = min(lowest, next.Margin.Reach) // where a failover puts the mark
	}
	if !old.Counter.Exists() || next != allowed || lowest < uint64(next.Floor) || next.CheckSpace(v.Key) != nil {
		return errNotReserving()
	}
	return nil
}

// checkNote allows an empty record that points to a counter of the token's.
func (v *visit) checkNote(ctx context.Context, name string, next record.Record) error {
	if v.Key != record.TroubleNotes+name || next != (record.Record{Version: next.Version, Nonce: next.Nonce}) {
		return errNotReserving()
	}
	_, err := record.ReadSpace(ctx, v.store, name)
	return err
}

// create stores a space that needs no creating, as any caller could have the server
// do: a preset's, a member of a family, or a period. The conflict makes the client read it.
func (v *visit) create(ctx context.Context, name string, wanted record.Record) error {
	if preset, ok := spaces.Preset(name); ok && wanted.Snowflake == (record.Snowflake{Layout: preset.Layout.Spec()}) {
		return cmp.Or(spaces.Prepare(ctx, v.store, name), firn.ErrConflict)
	}
	found, err := record.FindSpace(ctx, v.store, name)
	switch {
	case err == nil && found.Exists():
		return firn.ErrConflict
	case errors.Is(err, firn.ErrNotFound), err == nil && (!wanted.Counter.SameAs(found.Counter) || wanted.Retired):
		return errNotReserving()
	case err != nil:
		return err
	}
	view, err := v.watcher.Named(ctx, true)
	if err == nil {
		err = view.Closed()
	}
	if err == nil {
		_, err = view.CreateMember(ctx, name, found.Record)
	}
	return cmp.Or(err, firn.ErrConflict)
}

// checkShuffle stores a new shuffled counter for an admin who cannot read the secret
// that its key must follow from. With any other key, a counter that is lost and
// made again would repeat numbers. The conflict makes the client read it.
func (v *visit) checkShuffle(ctx context.Context) error {
	wanted, _ := record.Decode(v.Key, v.New) // an admin may write what is no record
	name := strings.TrimPrefix(strings.TrimPrefix(v.Key, record.SpacePrefix), record.PeriodPrefix)
	if v.Old != nil || !wanted.Counter.Shuffled || v.Key != record.SpaceKey(name) {
		return nil
	}
	view, err := v.watcher.Named(ctx, true)
	if err != nil {
		return err
	}
	right := wanted.Record
	switch found, err := record.FindSpace(ctx, v.store, name); {
	case errors.Is(err, firn.ErrUnavailable):
		return err
	case found.Family != "" && found.Counter.SameAs(wanted.Counter):
		right = view.Member(found.Record)
	case wanted.Mark == 0: // or else its user is putting back one that was lost, with the key that it had
		right.Counter = record.NewCounter(wanted.Counter, wanted.Stamp, view.Era.Secret, name).Counter
	}
	if right.Counter == wanted.Counter {
		return nil
	}
	if err := view.Closed(); err != nil {
		return err
	}
	e := record.Entry{Store: view, Key: v.Key}
	return cmp.Or(e.Swap(ctx, right), firn.ErrConflict)
}
