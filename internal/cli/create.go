package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/spaces"
)

func (a *app) createCommand() *cobra.Command {
	var (
		snowflake firn.SnowflakeSpec
		counter   firn.CounterSpec
		isCounter bool
	)
	cmd := &cobra.Command{
		Use:   "create SPACE",
		Short: "Create a space",
		Long: `Create a space: a named set of IDs. Its definition never changes. Creating the
same space again is no error, and stating another definition is.

A space is a snowflake, whose IDs carry their time, or with --counter a series of
short, dense numbers. A counter's name that ends in :* declares a family: with
'order:*', each name such as order:20270102 is a counter from its first use.

A layout is a preset, or fields from high to low, followed by overrides. A space
named after a preset always has that layout. The presets are:

` + listPresets(),
		Example: `  firn create orders --layout js53
  firn create events --layout time=41,worker=6,sequence=16,epoch=2025-01-01
  firn create snowflake --workers 31-1023
  firn create invoices --counter --start 1000 --ordered
  firn create tickets --counter --start 10000000 --max 99999999 --shuffled
  firn create 'order:*' --counter --max 999999`,
		Args:              orFamily(oneSpace),
		ValidArgsFunction: a.completeSpace,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkKind(cmd, args[0], isCounter); err != nil {
				return err
			}
			if _, err := spaces.LayoutFor(args[0], snowflake.Layout); err != nil {
				return err
			}
			space, err := a.change(cmd.Context(), args[0], func(ctx context.Context, store firn.Store) error {
				if isCounter {
					return spaces.CreateCounter(ctx, store, args[0], counter)
				}
				return spaces.CreateSnowflake(ctx, store, args[0], snowflake)
			})
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), describeDefinition(space))
			return err
		},
	}
	addLayoutFlag(cmd, &snowflake.Layout, "the layout's `SPEC` (default snowflake, or the preset that SPACE names)")
	flags := cmd.Flags()
	flags.Func("workers", "use only the slots `A-B`, to keep clear of another generator (default all)", into(&snowflake.Workers, firn.ParseWorkers))
	flags.BoolVar(&isCounter, "counter", false, "create a counter instead of a snowflake")
	flags.Func("start", "a counter's lowest number, `N` (default 1)", into(&counter.Start, parsePositive))
	flags.Func("increment", "the step `N` between a counter's numbers (default 1)", into(&counter.Increment, parsePositive))
	flags.Func("max", fmt.Sprintf("a counter's upper limit, `N` (default %d)", int64(firn.DefaultCounterMax)), into(&counter.Max, parsePositive))
	flags.Func("slack", "on a store with replicas, how many numbers `N` a counter can issue in a burst, and skips in a failover\n(default 1000000, or a tenth of its range if less)", into(&counter.Slack, parseNumber))
	flags.BoolVar(&counter.Ordered, "ordered", false, "make a counter rise across all processes, at the price of a write for each call")
	flags.BoolVar(&counter.Shuffled, "shuffled", false, "issue a counter's numbers in an order that hides the volume")
	return cmd
}

// checkKind refuses a flag or a name that belongs to the other kind of space.
func checkKind(cmd *cobra.Command, name string, isCounter bool) error {
	ofSnowflake := firstGiven(cmd, "layout", "workers")
	ofCounter := firstGiven(cmd, "start", "increment", "max", "slack", "ordered", "shuffled")
	switch {
	case isCounter && ofSnowflake != "":
		return misuse(cmd, fmt.Sprintf("--%s is for snowflakes, and cannot go with --counter", ofSnowflake))
	case !isCounter && ofCounter != "":
		return misuse(cmd, fmt.Sprintf("--%s is for counters, and needs --counter", ofCounter))
	case !isCounter && spacename.IsFamily(name):
		return misuse(cmd, fmt.Sprintf("%q names a family of counters, and needs --counter", name))
	}
	return nil
}

func describeDefinition(space firn.Space) string {
	switch space.Kind() {
	case firn.KindFamily:
		return fmt.Sprintf("Each space named %s is a counter with %s.", strings.Replace(space.Name, "*", "NAME", 1), space.Counter)
	case firn.KindCounter:
		return fmt.Sprintf("Space %s is a counter with %s.", space.Name, space.Counter)
	}
	s := spaces.StatusOf(space, time.Now())
	return fmt.Sprintf("Space %s has layout %s and workers %s, and lasts until %s.", s.Name, s.Layout, s.Workers, s.Ends)
}

func listPresets() string {
	var lines []string
	for _, name := range firn.Presets() {
		layout, _ := firn.Preset(name)
		lines = append(lines, fmt.Sprintf("  %-11s %s", name, layout.Spec()))
	}
	return strings.Join(lines, "\n")
}
