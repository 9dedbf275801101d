package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/spaces"
)

func (a *app) reclaimCommand() *cobra.Command {
	var confirmed bool
	cmd := &cobra.Command{
		Use:   "reclaim [--yes] SPACE",
		Short: "Get back the slots that a wrong clock left in the future",
		Long: `Get back the slots that a wrong clock left in the future, by moving their marks
back to the present.

THIS CAN REPEAT IDS. Any ID that was issued with the wrong time can be issued
again when the clock gets there. Without --yes, the command changes nothing, and
says which IDs to look for in your data.

Stop the slots' holders first. The command watches for up to 36 s, and leaves
alone a slot whose holder still writes.`,
		Example: `  firn reclaim orders
  firn reclaim orders --yes`,
		Args:              oneSpace,
		ValidArgsFunction: a.completeSpace,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, out := args[0], cmd.OutOrStdout()
			return a.onStore(cmd.Context(), func(ctx context.Context, store firn.Store) error {
				space, err := spaces.Lookup(ctx, store, name)
				if err == nil {
					_, err = spaces.LayoutOf(space)
				}
				if err != nil {
					return err
				}
				status, err := spaces.Inspect(ctx, store, name)
				if err != nil {
					return err
				}
				if status.Future == 0 {
					_, err := fmt.Fprintf(out, "No slot of %s lies in the future.\n", name)
					return err
				}
				if err := describeRisk(out, space.Layout, status); err != nil {
					return err
				}
				if !confirmed {
					_, err := fmt.Fprintf(out, "Nothing was changed. To go ahead, run \"firn reclaim %s --yes\".\n", name)
					return err
				}
				if err := firn.Reclaim(ctx, store, name); err != nil {
					return err
				}
				_, err = fmt.Fprintln(out, "They are back in use.")
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&confirmed, "yes", false, "accept the risk, and move the marks back")
	return cmd
}

// describeRisk lists the slots in the future, and the IDs that they could repeat.
func describeRisk(w io.Writer, layout firn.Layout, status spaces.Status) error {
	now := time.Now()
	first, _, err := layout.Bounds(now, now.Add(layout.Tick()))
	if err != nil {
		return err
	}
	table := newTable(w)
	fmt.Fprintf(table, "It is %s here. These slots of %s lie in the future:\n\nSLOT\tMARK\tPID\tHOST\n", spaces.FormatTime(now), status.Name)
	for _, slot := range slices.DeleteFunc(status.Slots, func(s spaces.SlotStatus) bool { return s.State != spaces.SlotFuture }) {
		fmt.Fprintf(table, "%d\t%s\t%d\t%s\n", slot.Slot, slot.Mark, slot.PID, slot.Host)
	}
	fmt.Fprintf(table, "\nReclaiming them can repeat any of their IDs that is %d or more.\n", first)
	return table.Flush()
}
