package record

import (
	"context"
	"fmt"
	"strings"

	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/pattern"
)

// A dated counter's own record only defines it, as a family's does. Each period
// is a counter with a record of its own, under a name that no space can have.

// PeriodPrefix starts the key of every period.
const PeriodPrefix = "period/"

// PeriodName returns the name of a dated space's period, such as "order/20270102".
func PeriodName(space, period string) string { return space + "/" + period }

// Dated reports whether the count restarts with each period.
func (c Counter) Dated() bool { return c.Zone != "" }

// findPeriod returns the record that a period without one would start with.
func findPeriod(ctx context.Context, store Store, name string) (Found, error) {
	space, period, _ := strings.Cut(name, "/")
	dated, err := findSpace(ctx, store, space)
	if err != nil {
		return Found{}, err
	}
	p, err := pattern.New(dated.Counter.Pattern, dated.Counter.Zone)
	if err != nil {
		return Found{}, err
	}
	begins, exists := p.Start(period)
	if !exists {
		return Found{}, fmt.Errorf("its period %.20q %w", period, errs.ErrNotFound)
	}
	r := NewCounter(dated.Counter, dated.Stamp, dated.Counter.Key, name)
	r.Begins = begins.UnixMilli()
	return Found{Snapshot{Record: r}, space}, nil
}

// CheckPeriods applies check to a period of name, if that is a member of a dated
// family and has been used. No record of its own shows its definition.
func CheckPeriods(ctx context.Context, store Store, name string, check func(Record) error) error {
	if spacename.IsFamily(name) || len(spacename.Families(name)) == 0 {
		return nil
	}
	return Retry(ctx, func() error {
		pager := Pager{Store: store}
		periods, err := pager.Page(ctx, SpaceKey(PeriodName(name, "")), "", 1)
		if len(periods) == 0 {
			return err
		}
		period, err := Decode(periods[0].Key, periods[0].Value)
		if err != nil {
			return err
		}
		return check(period.Record)
	})
}
