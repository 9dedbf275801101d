package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/spaces"
	"github.com/firnid/firn/pattern"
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
'shop:*', each name such as shop:berlin is a counter from its first use.

A counter's --pattern is text with fields in braces:

  {yyyy} {yy} {mm} {dd} {hh}  the date in --tz; the finest is when the count restarts
  {n} {n:6}                   the number, as it is or padded to 6 digits
  {n:8:base32}                the number as 8 characters of Crockford's alphabet
  {member}                    in a family, the member's name
  {check}                     catches one wrong character, or a swap of neighbours

A layout is a preset, or fields from high to low, followed by overrides. With
key=FIELD, its last field is a shard key that callers fill. A space named after
a preset always has that layout. The presets are:

` + listPresets() + `

"firn layout" lists them with the other names that --layout takes.`,
		Example: `  firn create orders --layout js53
  firn create events --layout time=41,worker=6,sequence=16,epoch=2025-01-01
  firn create snowflake --workers 31-1023
  firn create bookings --counter --start 1000 --ordered
  firn create tickets --counter --start 10000000 --max 99999999 --shuffled
  firn create 'shop:*' --counter --max 999999
  firn create order --counter --pattern 'SO{yyyy}{mm}{dd}-{n:6}' --tz Asia/Shanghai
  firn create coupon --counter --shuffled --pattern '{n:8}{check}'`,
		Args:              orFamily(oneSpace),
		ValidArgsFunction: a.completeSpace,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(checkKind(cmd, args[0], isCounter), checkPattern(cmd, counter)); err != nil {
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
			if !isCounter {
				a.warnOfShortLife(space)
			}
			return err
		},
	}
	addLayoutFlag(cmd, &snowflake.Layout, "the layout's `SPEC` (default snowflake, or the preset that SPACE names)")
	flags := cmd.Flags()
	flags.Func("workers", "use only the slots `A-B`, to keep clear of another generator (default all)", into(&snowflake.Workers, firn.ParseWorkers))
	flags.BoolVar(&isCounter, "counter", false, "create a counter instead of a snowflake")
	flags.Func("start", "a counter's lowest number, `N` (default 1)", into(&counter.Start, parsePositive))
	flags.Func("increment", "the step `N` between a counter's numbers (default 1)", into(&counter.Increment, parsePositive))
	flags.Func("max", fmt.Sprintf("a counter's upper limit, `N` (default %d, or the most that its pattern holds)", int64(firn.DefaultCounterMax)), into(&counter.Max, parsePositive))
	flags.Func("slack", "on a store with replicas, how many numbers `N` a counter can issue in a burst, and skips in a failover\n(default 1000000, or a tenth of its range if less)", into(&counter.Slack, parseNumber))
	flags.BoolVar(&counter.Ordered, "ordered", false, "make a counter rise across all processes, at the price of a write for each call")
	flags.BoolVar(&counter.Shuffled, "shuffled", false, "issue a counter's numbers in an order that hides the volume")
	flags.StringVar(&counter.Pattern, "pattern", "", "write a counter's numbers in this `PATTERN`, such as 'SO{yyyy}{mm}{dd}-{n:6}'")
	flags.StringVar(&counter.Zone, "tz", "", "the `ZONE` of a pattern's date, such as Asia/Shanghai or UTC")
	return cmd
}

// warnOfShortLife catches too few time bits before any ID depends on them.
func (a *app) warnOfShortLife(space firn.Space) {
	const fewYears = 5
	if now, end := time.Now(), space.Layout.End(); end.Before(now.AddDate(fewYears, 0, 0)) {
		a.log.Warn(fmt.Sprintf(`space %s runs out of IDs in %d days, on %s, and its layout cannot change: `+
			`for one that lasts, create another space with more time bits or a longer tick, as "firn layout --years 30" plans`,
			space.Name, end.Sub(now)/(24*time.Hour), formatDate(end)))
	}
}

// checkPattern names the flag that is missing. The library judges the rest.
func checkPattern(cmd *cobra.Command, spec firn.CounterSpec) error {
	if spec.Pattern == "" && firstGiven(cmd, "pattern", "tz") != "" {
		return misuse(cmd, "the pattern is missing, such as --pattern 'SO{yyyy}{mm}{dd}-{n:6}'")
	}
	if _, undated := pattern.New(spec.Pattern, "UTC"); undated == nil && spec.Zone == "" {
		return fmt.Errorf("pattern %q has a date, which must be the same on every host: add a zone, such as --tz Asia/Shanghai or --tz UTC", spec.Pattern)
	}
	return nil
}

// checkKind refuses a flag or a name that belongs to the other kind of space.
func checkKind(cmd *cobra.Command, name string, isCounter bool) error {
	ofSnowflake := firstGiven(cmd, "layout", "workers")
	ofCounter := firstGiven(cmd, "start", "increment", "max", "slack", "ordered", "shuffled", "pattern", "tz")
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
