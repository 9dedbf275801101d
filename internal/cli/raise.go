package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/spaces"
)

func (a *app) raiseCommand() *cobra.Command {
	var (
		above firn.ID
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
store went back works again. A raise cannot be undone.`,
		Example: `  firn raise snowflake --above 1850000000000000000
  firn raise invoices --above 337
  firn raise tickets --by 100000`,
		Args:              oneSpace,
		ValidArgsFunction: a.completeSpace,
		RunE: func(cmd *cobra.Command, args []string) error {
			if firstGiven(cmd, "above", "by") == "" {
				return misuse(cmd, "--above ID or --by N is missing")
			}
			space, err := a.change(cmd.Context(), args[0], func(ctx context.Context, store firn.Store) error {
				if by > 0 {
					return spaces.RaiseBy(ctx, store, args[0], by)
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
	cmd.Flags().Func("above", "the largest `ID` already in use, in decimal", into(&above, firn.ParseID))
	cmd.Flags().Func("by", "skip `N` of a counter's numbers", into(&by, parsePositive))
	cmd.MarkFlagsMutuallyExclusive("above", "by")
	return cmd
}

func describeRaise(space firn.Space, asked firn.ID, now time.Time) string {
	const running = "Running processes finish what they hold, so restart them if those numbers may be in use.\n"
	switch {
	case space.Kind() == firn.KindSnowflake:
		return describeFloor(space, asked, now)
	case space.Left == 0:
		return fmt.Sprintf("Space %s has no numbers left.\n", space.Name) + running
	case space.Counter.Shuffled:
		return fmt.Sprintf("Space %s has %d numbers left.\n", space.Name, space.Left) + running
	}
	return fmt.Sprintf("Space %s goes on from %d, with %d left.\n", space.Name, space.Next, space.Left) + running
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
