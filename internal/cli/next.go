package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/errs"
	"github.com/firnid/firn/internal/spaces"
)

// A draw is what "firn next" was asked for.
type draw struct {
	space   string
	count   int64
	form    firn.Form
	hasForm bool
	key     *int64 // nil without --key
	layout  firn.Layout
	pins    pins
}

func (a *app) nextCommand() *cobra.Command {
	d := draw{space: spaces.Default, count: 1, pins: pins{}}
	cmd := &cobra.Command{
		Use:   "next [SPACE]",
		Short: "Print new IDs",
		Long: `Print new IDs, one a line, in rising order unless the space is a shuffled counter.

The default space is snowflake. Each preset's name is a space with that layout,
and needs no creating. Any other space must have been made with "firn create", or
belong to a family of counters. A count that a counter has no room for is refused.

A counter with a pattern prints its text. If that has a date, the count must fit
the present period, and a run that passes the period's end goes on in the next.

A layout with a shard key needs --key.`,
		Example: `  firn next
  firn next js53 -n 1000
  firn next orders --format base32
  firn next order:20270102
  firn next payments --key 37
  firn next twitter --pin datacenter=3`,
		Args:              optionalSpace,
		ValidArgsFunction: a.completeSpace,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				d.space = args[0]
			}
			d.hasForm = cmd.Flags().Changed("format")
			return a.next(cmd.Context(), cmd.OutOrStdout(), d)
		},
	}
	flags := cmd.Flags()
	flags.FuncP("count", "n", "print `N` IDs (default 1)", into(&d.count, parseNumber))
	addFormFlag(cmd, "format", &d.form, "write IDs in this `FORM`")
	flags.Func("key", "put the shard key `N` in each ID", func(s string) (err error) {
		d.key = new(int64)
		*d.key, err = parseNumber(s)
		return err
	})
	flags.Func("pin", "use only slots with this `FIELD=N`; may be repeated", d.pins.add)
	flags.Func("worker", "short for --pin worker=`N`", func(s string) error { return d.pins.add("worker=" + s) })
	addLayoutFlag(cmd, &d.layout, "fail unless the space has the layout `SPEC`")
	return cmd
}

func (a *app) next(ctx context.Context, out io.Writer, d draw) error {
	if _, err := spaces.LayoutFor(d.space, d.layout); err != nil {
		return err
	}
	opening, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	open := func(store firn.Store, log *slog.Logger) (firn.Source, error) {
		found, err := spaces.Find(opening, store, d.space)
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(checkKey(found.Space, d.key), checkForm(found.Space, d), checkRoom(found.Space, d)); err != nil {
			return nil, err
		}
		return found.Open(opening, firn.Options{Layout: d.layout, Pin: d.pins, Logger: log})
	}
	store, err := a.openOrCreate(opening, func(empty firn.Store) error {
		source, err := open(empty, slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		return source.Close()
	})
	if err != nil {
		return err
	}
	defer a.close(store)
	source, err := open(store, a.log)
	if err == nil {
		err = a.stream(ctx, out, source, d)
		// This outranks a closed pipe or a signal: what was printed may be repeats.
		err = cmp.Or(a.closeSource(source), err)
	}
	if errors.Is(err, firn.ErrRewound) {
		return fmt.Errorf(`%w (see "firn status %s")`, err, d.space)
	}
	return err
}

// checkKey refuses a shard key, or the lack of one, before a slot is claimed.
func checkKey(space firn.Space, key *int64) error {
	field, keyed := space.Layout.Key()
	switch {
	case key == nil && keyed:
		return fmt.Errorf("space %q needs a shard key for its field %s: add --key N, from 0 to %d", space.Name, field.Name, field.Max())
	case key == nil:
		return nil
	case space.IsCounter():
		return fmt.Errorf("space %q is a counter, which takes no shard key: drop --key", space.Name)
	}
	return errs.InSpace(space.Name, space.Layout.CheckKey(*key))
}

func checkForm(space firn.Space, d draw) error {
	if d.hasForm && space.Counter.Pattern != "" {
		return errFormWithPattern(space)
	}
	return nil
}

func errFormWithPattern(space firn.Space) error {
	return fmt.Errorf("space %q is always written in its pattern, %s: drop --format", space.Name, space.Counter.Pattern)
}

// checkRoom refuses a count that a counter cannot meet, before anything is
// reserved. Drawing in batches would find out only after printing some.
func checkRoom(space firn.Space, d draw) error {
	if space.Kind() != firn.KindCounter || space.Rewound || uint64(d.count) <= space.Left {
		return nil
	}
	why, way := "a counter never wraps", "create another"
	if space.Period != "" {
		why, way = "the count restarts in the next period", "wait for that, or create a counter with a wider {n}"
	}
	if space.Left > 0 {
		way = "ask for fewer, or " + way
	}
	return fmt.Errorf("space %q has %d left%s up to its max, %d, and -n asks for %d: %s, so %s",
		d.space, space.Left, inPeriod(space.Period), space.Counter.Max, d.count, why, way)
}

// inPeriod returns the words that limit a statement to a period, if there is one.
func inPeriod(period string) string {
	if period == "" {
		return ""
	}
	return " in period " + period
}

// closeSource gives back what was not drawn. It fails only if a counter's store
// went back, which may come to light after the last number was drawn.
func (a *app) closeSource(source firn.Source) error {
	err := source.Close()
	if errors.Is(err, firn.ErrRewound) {
		return err
	}
	a.warnUnclosed(err)
	return nil
}
