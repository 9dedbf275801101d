package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/anystore"
)

// targetVariable keeps the new store's password out of the process list.
const targetVariable = "FIRN_MOVE_TO"

func (a *app) moveCommand() *cobra.Command {
	var target string
	cmd := &cobra.Command{
		Use:   "move --to LOCATION",
		Short: "Copy the store to a new one, and seal the old one",
		Long: `Copy every space, with its keys and floors, to a new and empty store, and seal
the old one for good. Running processes may stay up: they issue what they hold,
and then fail until they are restarted on the new store.

If the move is interrupted, run the same command again.

Give a URL with a password in $` + targetVariable + `, since other users can read a
command's arguments. The password is never printed or stored.`,
		Example: `  firn move --to /srv/firn/ids.db
  ` + targetVariable + `=postgres://firn:PASSWORD@db/ids firn move`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("to") {
				target = os.Getenv(targetVariable)
			}
			if target == "" {
				return misuse(cmd, "the new store is missing from --to and "+targetVariable)
			}
			return a.move(cmd.Context(), cmd.OutOrStdout(), target)
		},
	}
	cmd.Flags().StringVar(&target, "to", "", "`LOCATION` of the new store (default $"+targetVariable+")")
	completeFile(cmd, "to")
	return cmd
}

func (a *app) move(ctx context.Context, out io.Writer, target string) error {
	source, err := a.storeLocation()
	if err := cmp.Or(err, checkLasts(target)); err != nil {
		return err
	}
	name := anystore.Name(target)
	if anystore.Same(source, target) {
		return fmt.Errorf("%s is both the old store and the new one: give the old one in --store or FIRN_STORE, and another in --to", name)
	}
	opening, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	from, err := anystore.OpenExisting(opening, source)
	if err != nil {
		return err
	}
	defer a.close(from)
	to, err := anystore.Open(opening, target)
	if err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	defer a.close(to)
	records, err := firn.Move(ctx, limitCalls(from, a.timeout), limitCalls(to, a.timeout), name)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, `Moved %d records to %s, and sealed %s.
Now give every process the new store, in FIRN_STORE or --store, and restart it. Until then it issues what it holds, and then fails.
Keep the old store: a process that you overlook would start again in an empty one.
`, records, name, anystore.Name(source))
	return err
}
