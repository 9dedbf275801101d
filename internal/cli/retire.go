package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/spaces"
)

func (a *app) retireCommand() *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use:   "retire [--undo] SPACE",
		Short: "Hide a space and refuse its use",
		Long: `Hide a space and refuse its use. Its record stays, so the name can never start
again and repeat its IDs. A family is retired with all its members.

With --undo, the space goes on where it stopped.`,
		Example: `  firn retire bookings
  firn retire 'order:*'
  firn retire --undo bookings`,
		Args:              orFamily(oneSpace),
		ValidArgsFunction: a.completeSpace,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, change := args[0], spaces.Retire
			if undo {
				change = spaces.Unretire
			}
			// A family can have more members than one timeout covers.
			err := a.onStore(cmd.Context(), func(_ context.Context, store firn.Store) error {
				return change(cmd.Context(), limitCalls(store, a.timeout), name)
			})
			if err != nil {
				return err
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), describeRetirement(name, undo))
			return err
		},
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "put a retired space back into use")
	return cmd
}

func describeRetirement(name string, undone bool) string {
	subject, argument := "Space "+name, name
	if spacename.IsFamily(name) {
		subject, argument = "Family "+name, "'"+name+"'"
	}
	if undone {
		return subject + " is in use again, and goes on where it stopped.\n"
	}
	return subject + " is retired. Running processes stop issuing it within 30 s.\n" +
		`To bring it back, run "firn retire --undo ` + argument + "\".\n"
}
