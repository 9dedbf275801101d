package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/idtext"
	"github.com/firnid/firn/internal/spaces"
)

// maxBatch is the most IDs that are drawn before any of them is written.
const maxBatch = 4096

// A draw is what "firn next" was asked for.
type draw struct {
	space  string
	count  int64
	form   firn.Form
	layout firn.Layout
	pins   pins
}

func (a *app) nextCommand() *cobra.Command {
	d := draw{space: spaces.Default, count: 1, pins: pins{}}
	cmd := &cobra.Command{
		Use:   "next [SPACE]",
		Short: "Print new IDs",
		Long: `Print new IDs, one a line, in rising order unless the space is a shuffled counter.

The default space is snowflake. Each preset's name is a space with that layout,
and needs no creating. Any other space must have been made with "firn create", or
belong to a family of counters. A count that a counter has no room for is refused.`,
		Example: `  firn next
  firn next js53 -n 1000
  firn next orders --format base32
  firn next order:20270102
  firn next twitter --pin datacenter=3`,
		Args:              optionalSpace,
		ValidArgsFunction: a.completeSpace,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				d.space = args[0]
			}
			return a.next(cmd.Context(), cmd.OutOrStdout(), d)
		},
	}
	flags := cmd.Flags()
	flags.FuncP("count", "n", "print `N` IDs (default 1)", into(&d.count, parseNumber))
	addFormFlag(cmd, "format", &d.form, "write IDs in this `FORM`")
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
		if err := checkRoom(found.Space, d); err != nil {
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

// checkRoom refuses a count that a counter cannot meet, before anything is
// reserved. Drawing in batches would find out only after printing some.
func checkRoom(space firn.Space, d draw) error {
	if space.Kind() != firn.KindCounter || space.Rewound || uint64(d.count) <= space.Left {
		return nil
	}
	way := "ask for fewer, or create another"
	if space.Left == 0 {
		way = "create another"
	}
	return fmt.Errorf("space %q has %d left up to its max, %d, and -n asks for %d: a counter never wraps, so %s",
		d.space, space.Left, space.Counter.Max, d.count, way)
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

// stream writes the IDs of d in constant memory.
func (a *app) stream(ctx context.Context, out io.Writer, source firn.Source, d draw) error {
	batch := min(d.count, maxBatch)
	var from filler = source
	switch source := source.(type) {
	case *firn.Generator:
		// So no ID is held back for longer than a tick, however slow the layout.
		batch = min(batch, source.Layout().PerTick())
	case *firn.Counter:
		if source.Spec().Ordered {
			from = &blockFiller{counter: source, wanted: d.count}
		}
	}
	ids := make([]firn.ID, batch)
	var text []byte
	for left := d.count; left > 0; left -= batch {
		ids = ids[:min(left, batch)]
		if err := a.fill(ctx, from, ids); err != nil {
			return err
		}
		text = idtext.Append(text[:0], ids, d.form, idtext.Line)
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	return nil
}

type filler interface {
	Fill(ctx context.Context, ids []firn.ID) error
}

// fill draws one batch within the timeout.
func (a *app) fill(ctx context.Context, source filler, ids []firn.ID) error {
	for ctx.Err() == nil {
		deadline := time.Now().Add(a.timeout)
		waiting, cancel := context.WithDeadline(ctx, deadline)
		err := source.Fill(waiting, ids)
		cancel()
		// A deadline missed by this much passed while the process was stopped,
		// as by Ctrl-Z, which is no reason to give up.
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(deadline) < time.Second {
			return err
		}
	}
	return ctx.Err()
}
