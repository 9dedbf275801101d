package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	in            csvInput
	times         csvfill.Times
	space, output string
	dryRun        bool
}

func (a *app) backfillCommand() *cobra.Command {
	b := backfillRun{app: a, times: csvfill.Times{IDColumn: "id"}}
	cmd := &cobra.Command{
		Use:   "backfill SPACE FILE --column NAME",
		Short: "Give the rows of a CSV file IDs that carry their old times",
		Long: `Copy a CSV file with a new first column, id. Each ID carries its row's time, and
never meets a live ID or another backfill's. The rows may come in any order. The
IDs sort as their times do, and as the file does among equal times. The rest of
the file stays as it is. A FILE of - is standard input.

The whole file is checked first, and if that fails nothing is reserved or
written. Each run spends a slot's past between its earliest and latest time for
good, so do a whole table at once.

If the layout has a shard key, --key-column names the column that has each row's.`,
		Example: `  firn backfill snowflake orders.csv --column created_at -o orders-with-ids.csv
  firn backfill orders old.csv --column Date --tz Europe/London --date-order day-first
  firn backfill orders dump.tsv --no-header --column 3 --quoting backslash --tz UTC --dry-run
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
			if b.in.opts.Column == "" {
				return misuse(cmd, "--column NAME is missing")
			}
			b.space, b.in.path, b.in.progress = args[0], args[1], newProgress(cmd.ErrOrStderr())
			// The heap is one growing array without pointers, so collecting often costs little.
			debug.SetGCPercent(10)
			err := b.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
			b.in.progress.clear()
			return explainBadRows(cmd.ErrOrStderr(), err)
		},
	}
	b.in.addFlags(cmd, "`NAME` or number of the column that has the rows' times")
	flags := cmd.Flags()
	flags.StringVar(&b.times.KeyColumn, "key-column", "", "`NAME` or number of the column that has the rows' shard keys, if the layout has one")
	flags.BoolVar(&b.dryRun, "dry-run", false, "check the file and the room in the space, but reserve and write nothing")
	flags.Func("tz", "read times that have no offset in this `ZONE`, such as Asia/Shanghai, +08:00, UTC or local", into(&b.times.Zone, when.LoadZone))
	flags.Func("date-order", "read dates such as 03/04/2019 or 03/04/19 in this `ORDER`: day-first, month-first or year-first", into(&b.times.Order, when.ParseOrder))
	flags.Func("id-column", "`NAME` of the new column (default id)", into(&b.times.IDColumn, csvfill.ParseIDColumn))
	flags.StringVarP(&b.output, "output", "o", "-", "write to this `FILE`, which may be the input, or - for standard output")
	completeFlag(cmd, "date-order", oneOf("day-first", "month-first", "year-first"))
	completeFile(cmd, "output")
	return cmd
}

func (b *backfillRun) run(ctx context.Context, stdout, stderr io.Writer) error {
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
	case keyed && b.times.KeyColumn == "":
		return fmt.Errorf("space %q needs a shard key for its field %s: add --key-column NAME, for a column with values from 0 to %d", b.space, key.Name, key.Max())
	case !keyed && b.times.KeyColumn != "":
		return fmt.Errorf("space %q takes no shard key: drop --key-column", b.space)
	case !keyed:
		add = func(t time.Time, _ int64) error { return rows.Add(t) }
	}
	out, err := b.openOutput(ctx, stdout)
	if err != nil {
		return err
	}
	defer out.discard()
	if err := b.in.open(ctx); err != nil {
		return err
	}
	defer b.in.close()

	var earliest, latest time.Time
	table, err := csvfill.ScanTimes(b.in.pass(ctx, "checking"), b.in.opts, b.times, func(t time.Time, key int64) error {
		if earliest.IsZero() || t.Before(earliest) {
			earliest = t
		}
		if t.After(latest) {
			latest = t
		}
		return add(t, key)
	})
	if err != nil {
		return b.in.named(err)
	}
	if err := rows.Check(); err != nil {
		return err
	}
	if b.dryRun {
		return b.rehearse(ctx, stderr, rows, table.Rows, earliest, latest)
	}
	if err := b.in.source.Rewind(); err != nil {
		return b.in.named(err)
	}
	var ids []firn.ID
	if table.Rows > 0 {
		if ids, err = b.reserve(ctx, rows); err != nil {
			return err
		}
	}
	if err := table.WriteIDs(out, b.in.secondPass(ctx, out.isTerminal), ids); err != nil {
		return fmt.Errorf("copying %s: %w", b.in.name(), err)
	}
	b.in.file.Close() // Windows cannot replace an open file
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

// rehearse ends a dry run. A store or a space that does not exist yet has all its past.
func (b *backfillRun) rehearse(ctx context.Context, stderr io.Writer, rows *firn.Backfill, count int, earliest, latest time.Time) error {
	err := b.onStore(ctx, rows.DryRun)
	if err != nil && !errors.Is(err, storeurl.ErrMissing) && !errors.Is(err, firn.ErrNotFound) {
		return err
	}
	var outcome string
	switch from, to := earliest.Format(time.RFC3339Nano), latest.Format(time.RFC3339Nano); count {
	case 0:
		outcome = "the file has no rows"
	case 1:
		outcome = fmt.Sprintf("1 row, of %s, would get an ID", from)
	default:
		outcome = fmt.Sprintf("%d rows, from %s to %s, would get IDs", count, from, to)
	}
	b.in.progress.clear()
	report(stderr, outcome+"; nothing was reserved or written")
	return nil
}
