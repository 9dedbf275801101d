package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/spaces"
)

func (a *app) recoverCommand() *cobra.Command {
	var (
		skip   int64
		family string
		yes    bool
	)
	cmd := &cobra.Command{
		Use:   "recover --skip N | --family FAMILY [--yes]",
		Short: "Reopen every counter after a restore",
		Long: `Reopen every counter after the store has lost writes, as in a restore. Each one
skips N numbers, so N must be more than the busiest counter can have reserved
since the backup. Too many only leaves a gap. A skip cannot be undone.

Run it too after a restore that firn cannot see, such as of a disk's snapshot.

A family's member that the store has no record of may have been lost, so it also
starts N further on. End that with --family, once no caller can ask for a member
that was first used between the backup and the restore.

A counter with a date skips only in periods that had begun, or were about to, so
its skip ends by itself. --family with --yes ends it early, for every period that
has no record. THAT REPEATS whatever such a period had issued, unless you raise
the counter before anything draws from it.`,
		Example: `  firn recover --skip 1000000
  firn recover --family 'order:*'`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if firstGiven(cmd, "skip", "family") == "" {
				return misuse(cmd, "--skip N or --family FAMILY is missing")
			}
			return a.onStore(cmd.Context(), func(ctx context.Context, store firn.Store) error {
				if family != "" {
					return recoverFamily(ctx, cmd.OutOrStdout(), store, family, yes)
				}
				return recoverCounters(ctx, cmd.OutOrStdout(), store, skip)
			})
		},
	}
	cmd.Flags().Func("skip", "make every counter skip `N` numbers", into(&skip, parsePositive))
	cmd.Flags().Func("family", "let new members of this `FAMILY`, or new periods of a counter with a date, start at its start again", func(name string) error {
		family = name
		return spacename.CheckOrFamily(name)
	})
	cmd.Flags().BoolVar(&yes, "yes", false, "with --family, accept that a counter with a date begins its present period again")
	completeFlag(cmd, "family", a.completeSpaceOrFamily)
	cmd.MarkFlagsMutuallyExclusive("skip", "family")
	cmd.MarkFlagsMutuallyExclusive("skip", "yes")
	return cmd
}

func recoverCounters(ctx context.Context, out io.Writer, store firn.Store, skip int64) error {
	if err := firn.Recover(ctx, store, skip); err != nil {
		return err
	}
	// Said before the listing, so that a failure of that is not taken for one of the skip.
	if _, err := fmt.Fprintf(out, "Every counter works again, and skips %d numbers unless you raised it after the restore.\nRunning processes need no restart.\n", skip); err != nil {
		return err
	}
	all, err := firn.Overview(ctx, store)
	if err != nil {
		return fmt.Errorf(`the counters are recovered, but could not be listed, so see "firn status" for the families: %w`, err)
	}
	_, err = io.WriteString(out, describeRecovered(all))
	return err
}

// describeRecovered names what still needs the operator.
func describeRecovered(all []firn.Space) string {
	var spent, families string
	for _, space := range all {
		switch name := spaces.Printable(space.Name); {
		case space.Kind() == firn.KindFamily && space.Taken > 0 && space.Counter.Zone == "":
			families += fmt.Sprintf("  firn recover --family '%s'\n", name)
		case space.Kind() == firn.KindCounter && space.Left == 0:
			spent += fmt.Sprintf("Space %s has no numbers left%s.\n", name, inPeriod(space.Period))
		}
	}
	if families != "" {
		families = "New members of these families also start further on, since the restore may have lost their records.\n" +
			"Once no caller can ask for a member that was first used between the backup and the restore, end that with:\n" + families
	}
	return spent + families + "A space that was created after the backup is gone: create it again within the hour, and it skips as many.\n"
}

func recoverFamily(ctx context.Context, out io.Writer, store firn.Store, family string, yes bool) error {
	space, err := spaces.Lookup(ctx, store, family)
	subject := "Members"
	switch {
	case !spacename.IsFamily(family) && space.Counter.Zone == "" && (err == nil || errors.Is(err, firn.ErrNotFound)):
		return fmt.Errorf("--family: %q is not a family's name, such as 'order:*', or that of a counter with a date", family)
	case err != nil:
		return err
	case space.Counter.Zone != "" && !yes:
		return fmt.Errorf(`%s has a date, so its skip ends by itself, and ending it early can repeat the present period's numbers: `+
			`to do so, stop its users, add --yes, and then run "firn raise" with the highest number in use`, family)
	case space.Counter.Zone != "":
		subject = "Periods"
	}
	if err := firn.RecoverFamily(ctx, store, family); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s of %s that are first used from now on have all their numbers: %s.\n", subject, family, space.Counter)
	return err
}
