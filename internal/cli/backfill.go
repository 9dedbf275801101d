package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/cli/csvfill"
	"github.com/firnid/firn/internal/cli/when"
	"github.com/firnid/firn/internal/spaces"
	"github.com/firnid/firn/storeurl"
)

// A backfillRun is one run of firn backfill.
type backfillRun struct {
	*app
	opts                 csvfill.Options
	space, input, output string
	progress             *progress
}

func (a *app) backfillCommand() *cobra.Command {
	b := backfillRun{app: a, opts: csvfill.Options{IDColumn: "id"}}
	cmd := &cobra.Command{
		Use:   "backfill SPACE FILE --column NAME",
		Short: "Give the rows of a CSV file IDs that carry their old times",
		Long: `Copy a CSV file with a new first column, id. Each ID carries its row's time, and
never meets a live ID or another backfill's. The rows may come in any order, and
every other byte stays as it is. A FILE of - is standard input.

The whole file is checked first, and if that fails nothing is reserved or
written. Each run spends a slot's past between its earliest and latest time for
good, so do a whole table at once.

If the layout has a shard key, --key-column names the column that has each row's.`,
		Example: `  firn backfill snowflake orders.csv --column created_at -o orders-with-ids.csv
  firn backfill orders old.csv --column Date --tz Europe/London --date-order day-first
  gzip -dc old.csv.gz | firn backfill orders - --column created --tz +08:00 > new.csv`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 {
				return misuse(cmd, "give the space's name and a file, or - for standard input")
			}
			return oneSpace(cmd, append(args[:1:1], args[2:]...))
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 1 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return a.completeSpace(cmd, args, prefix)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if b.opts.Column == "" {
				return misuse(cmd, "--column NAME is missing")
			}
			b.space, b.input, b.progress = args[0], args[1], newProgress(cmd.ErrOrStderr())
			// The heap is one growing array without pointers, so collecting often costs little.
			debug.SetGCPercent(10)
			err := b.run(cmd.Context(), cmd.OutOrStdout())
			b.progress.clear()
			return explainBadRows(cmd.ErrOrStderr(), err)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&b.opts.Column, "column", "", "`NAME` of the column that has the rows' times")
	flags.StringVar(&b.opts.KeyColumn, "key-column", "", "`NAME` of the column that has the rows' shard keys, if the layout has one")
	flags.Func("tz", "read times that have no offset in this `ZONE`, such as Asia/Shanghai, +08:00, UTC or local", into(&b.opts.Times.Zone, when.LoadZone))
	flags.Func("date-order", "read dates such as 03/04/2019 in this `ORDER`: day-first or month-first", into(&b.opts.Times.Order, when.ParseOrder))
	flags.Func("id-column", "`NAME` of the new column (default id)", into(&b.opts.IDColumn, csvfill.ParseIDColumn))
	flags.StringVarP(&b.output, "output", "o", "-", "write to this `FILE`, which may be the input, or - for standard output")
	completeFlag(cmd, "date-order", oneOf("day-first", "month-first"))
	completeFile(cmd, "output")
	return cmd
}

func (b *backfillRun) run(ctx context.Context, stdout io.Writer) error {
	space, err := b.lookup(ctx, b.space)
	if errors.Is(err, storeurl.ErrMissing) {
		space, err = spaces.Unstored(b.space)
	}
	if err != nil {
		return err
	}
	rows, err := firn.NewBackfill(space)
	if err != nil {
		return err
	}
	add := rows.AddWith
	switch key, keyed := space.Layout.Key(); {
	case keyed && b.opts.KeyColumn == "":
		return fmt.Errorf("space %q needs a shard key for its field %s: add --key-column NAME, for a column with values from 0 to %d", b.space, key.Name, key.Max())
	case !keyed && b.opts.KeyColumn != "":
		return fmt.Errorf("space %q takes no shard key: drop --key-column", b.space)
	case !keyed:
		add = func(t time.Time, _ int64) error { return rows.Add(t) }
	}
	out, err := b.openOutput(ctx, stdout)
	if err != nil {
		return err
	}
	defer out.discard()
	file, err := b.openInput(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	source, err := csvfill.NewSource(file, readerFunc(func(p []byte) (int, error) { return readUntilDone(ctx, file, p) }))
	if err != nil {
		return b.inInput(err)
	}
	defer source.Close()

	table, err := csvfill.Scan(b.watch(ctx, "checking", source), b.opts, add)
	if err != nil {
		return b.inInput(err)
	}
	if err := rows.Check(); err != nil {
		return err
	}
	if err := source.Rewind(); err != nil {
		return b.inInput(err)
	}
	var ids []firn.ID
	if table.Rows > 0 {
		if ids, err = b.reserve(ctx, rows); err != nil {
			return err
		}
	}
	if b.progress.clear(); out.isTerminal {
		b.progress = &progress{} // it would land among the rows
	}
	if err := table.Write(out, b.watch(ctx, "writing", source), ids); err != nil {
		return fmt.Errorf("copying %s: %w", b.inputName(), err)
	}
	file.Close() // Windows cannot replace an open file
	if err := ctx.Err(); err != nil {
		return err
	}
	return out.commit()
}

func (b *backfillRun) reserve(ctx context.Context, rows *firn.Backfill) ([]firn.ID, error) {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	store, err := b.openOrCreate(ctx, func(empty firn.Store) error { return spaces.Prepare(ctx, empty, b.space) })
	if err != nil {
		return nil, err
	}
	defer b.close(store)
	if err := spaces.Prepare(ctx, store, b.space); err != nil {
		return nil, err
	}
	return rows.Reserve(ctx, store)
}

type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// watch reads source, shows the progress, and stops when the context ends.
func (b *backfillRun) watch(ctx context.Context, step string, source *csvfill.Source) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		done, total := source.Progress()
		b.progress.update(step, done, total)
		return source.Read(p)
	})
}

func (b *backfillRun) openInput(ctx context.Context) (*os.File, error) {
	switch {
	case b.input != "-":
		return openUntilDone(ctx, b.input, os.O_RDONLY)
	case onTerminal(os.Stdin):
		return nil, errors.New("standard input is a terminal: name a file, or pipe one in")
	}
	return os.Stdin, nil
}

func (b *backfillRun) inputName() string {
	if b.input == "-" {
		return "standard input"
	}
	return b.input
}

func (b *backfillRun) inInput(err error) error { return fmt.Errorf("%s: %w", b.inputName(), err) }

// explainBadRows reports each bad row in err but the last, which it returns.
func explainBadRows(stderr io.Writer, err error) error {
	bad, ok := errors.AsType[csvfill.BadRows](err)
	if !ok {
		return err
	}
	for i, err := range bad {
		switch {
		case errors.Is(err, when.ErrNoZone):
			err = fmt.Errorf("%w: state it with --tz, such as --tz Asia/Shanghai or --tz UTC", err)
		case errors.Is(err, when.ErrNoOrder):
			err = fmt.Errorf("%w: add --date-order day-first or --date-order month-first", err)
		}
		if i == len(bad)-1 && len(bad) < csvfill.MaxBadRows {
			return err
		}
		report(stderr, err.Error())
	}
	return fmt.Errorf("stopped after %d bad rows: correct them and any like them, and run again", len(bad))
}
