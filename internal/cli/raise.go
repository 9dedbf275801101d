package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/decode"
	"github.com/firnid/firn/internal/spaces"
)

func (a *app) raiseCommand() *cobra.Command {
	var (
		typed string // for --above
		by    int64
	)
	cmd := &cobra.Command{
		Use:   "raise SPACE --above ID | --by N",
		Short: "Make a space's new IDs larger than a given one",
		Long: `Set a floor under a space's IDs, when taking over from another system or after
restoring a backup. A floor only ever rises.

Running processes finish what they hold, so restart them. If the floor lies in
the future, new IDs carry that time until the clock catches up. A floor over a
day ahead is refused.

For a counter whose highest number is not known, and for a shuffled one, --by
skips N numbers instead. Either way, a counter that was refusing because the
store went back works again. A raise cannot be undone.

For a counter with a pattern, --above also takes its text. If the pattern has a
date, only the present period is raised.`,
		Example: `  firn raise snowflake --above 1850000000000000000
  firn raise bookings --above 337
  firn raise order --above SO20270102-000337
  firn raise tickets --by 100000`,
		Args:              oneSpace,
		ValidArgsFunction: a.completeSpace,
		RunE: func(cmd *cobra.Command, args []string) error {
			if firstGiven(cmd, "above", "by") == "" {
				return misuse(cmd, "--above ID or --by N is missing")
			}
			var above firn.ID
			space, err := a.change(cmd.Context(), args[0], func(ctx context.Context, store firn.Store) error {
				if by > 0 {
					return spaces.RaiseBy(ctx, store, args[0], by)
				}
				space, err := spaces.Lookup(ctx, store, args[0])
				if err != nil {
					return err
				}
				if above, err = parseAbove(space, typed); err != nil {
					return fmt.Errorf("--above: %w", err)
				}
				return spaces.Raise(ctx, store, args[0], above)
			})
			if err != nil {
				return err
			}
			_, err = io.WriteString(cmd.OutOrStdout(), describeRaise(space, above, time.Now()))
			return err
		},
	}
	cmd.Flags().StringVar(&typed, "above", "", "the largest `ID` already in use, in decimal or in a counter's pattern")
	cmd.Flags().Func("by", "skip `N` of a counter's numbers", into(&by, parsePositive))
	cmd.MarkFlagsMutuallyExclusive("above", "by")
	return cmd
}

// parseAbove reads a number, or a text in the space's pattern. What could be
// either counts as the larger, since too low a floor repeats numbers.
func parseAbove(space firn.Space, typed string) (firn.ID, error) {
	n, notNumber := firn.ParseID(typed)
	if space.Counter.Pattern == "" {
		return n, notNumber
	}
	decoder, err := decode.NewSerial(space, nil)
	if err != nil {
		return 0, err
	}
	serial, notText := decoder.Decode(typed)
	isNumber := notNumber == nil && n <= space.Counter.Max && (typed == "0" || !strings.HasPrefix(typed, "0"))
	switch {
	case notText == nil && serial.Period == space.Period && isNumber:
		return max(n, firn.ID(serial.N)), nil
	case isNumber:
		return n, nil
	case notText != nil:
		return 0, fmt.Errorf("%w; give such a text, or its number alone, from 0 to %d", notText, space.Counter.Max)
	case serial.Period != space.Period:
		return 0, fmt.Errorf("%s is of period %s, and only the present one, %s, can be raised: give the highest of that, or 0 if it has none", serial.Text, serial.Period, space.Period)
	}
	return firn.ID(serial.N), nil
}

func describeRaise(space firn.Space, asked firn.ID, now time.Time) string {
	const running = "Running processes finish what they hold, so restart them if those numbers may be in use.\n"
	switch {
	case space.Kind() == firn.KindSnowflake:
		return describeFloor(space, asked, now)
	case space.Left == 0:
		return fmt.Sprintf("Space %s has no numbers left%s.\n", space.Name, inPeriod(space.Period)) + running
	case space.Counter.Shuffled:
		return fmt.Sprintf("Space %s has %d numbers left%s.\n", space.Name, space.Left, inPeriod(space.Period)) + running
	}
	next := cmp.Or(spaces.NextText(space), space.Next.String())
	return fmt.Sprintf("Space %s goes on from %s, with %d left%s.\n", space.Name, next, space.Left, inPeriod(space.Period)) + running
}

func describeFloor(space firn.Space, asked firn.ID, now time.Time) string {
	text := fmt.Sprintf("Processes that start from now on issue IDs above %d in space %s.\n", space.Floor, space.Name)
	if space.Floor > asked {
		text += fmt.Sprintf("The floor was already above %d, and never falls.\n", asked)
	}
	text += "Running processes finish what they hold, and may issue lower IDs until they are restarted.\n"
	if when := space.Layout.Time(space.Floor); when.After(now) {
		text += fmt.Sprintf("The floor lies in the future: new IDs will carry the time %s until the clock catches up.\n", spaces.FormatTime(when.Add(space.Layout.Tick())))
	}
	return text
}
