package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/spaces"
)

func (a *app) statusCommand() *cobra.Command {
	var (
		asJSON bool
		prefix string
	)
	cmd := &cobra.Command{
		Use:   "status [SPACE]",
		Short: "Show the store's spaces, or one in full",
		Long: `Show the store's spaces, or one in full: a snowflake with its slots and their
holders, or a counter with what it has left.

A slot is held (reserved by a process, which may have crashed), released (given
back), lapsed (never given back, and its hold has ended) or future (left far
ahead by a wrong clock; see "firn reclaim").

A counter's next and left leave out the numbers that running processes hold.
If its pattern has a date, they are those of the present period.

Below the tables are the spaces in trouble: used up, rewound, or unreadable
because a record is damaged or was written by a newer firn.

A family with over 1,000 members is listed without them, except those in
trouble. Name the family to see its first members. --prefix shows every space
whose name starts so, however many there are.

After a failover, a restore or a move, a first line says what is refused and
what to do.`,
		Example: `  firn status
  firn status orders --json
  firn status --prefix order:2027`,
		Args:              orFamily(optionalSpace),
		ValidArgsFunction: a.completeSpace,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("prefix") {
				if len(args) > 0 {
					return misuse(cmd, "a space and --prefix cannot go together: give one")
				}
				return a.statusUnder(cmd.Context(), cmd.OutOrStdout(), prefix, asJSON)
			}
			found, era, err := a.inspect(cmd.Context(), args)
			if err != nil {
				return err
			}
			var text bytes.Buffer
			if era != nil && !asJSON {
				fmt.Fprintf(&text, "Era %d is %s: %s\n\n", era.Number, era.State, era.Remedy)
			}
			switch {
			case asJSON:
				err = writeJSONLines(&text, statusLines(found, era))
			case len(args) == 0:
				err = writeSpaces(&text, found)
			case found[0].CounterStatus != nil:
				err = writeCounter(&text, found[0])
				if err == nil && found[0].Kind == firn.KindFamily {
					err = a.writeMembers(cmd.Context(), &text, args[0])
				}
			default:
				err = writeSnowflake(&text, found[0])
			}
			if err == nil {
				_, err = text.WriteTo(cmd.OutOrStdout())
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line for each space")
	cmd.Flags().StringVar(&prefix, "prefix", "", "show every space whose name starts with `TEXT`, members of families too")
	return cmd
}

// statusUnder writes the spaces under a prefix as it reads them, a page at a time.
func (a *app) statusUnder(ctx context.Context, w io.Writer, prefix string, asJSON bool) error {
	const size = 5000
	store, err := a.openExisting(ctx)
	if err != nil {
		return err
	}
	defer a.close(store)
	limited, out := limitCalls(store, a.timeout), bufio.NewWriter(w)
	for after := ""; ; {
		page, next, err := spaces.Under(ctx, limited, strings.TrimSuffix(prefix, "*"), after, size)
		switch {
		case err != nil:
		case asJSON:
			err = writeJSONLines(out, statusLines(page, nil))
		default:
			err = writeSpaces(out, page)
		}
		if err = cmp.Or(err, out.Flush()); err != nil || next == "" {
			return err
		}
		after = next
	}
}

// writeMembers writes the first spaces under a family, if there are any.
func (a *app) writeMembers(ctx context.Context, w io.Writer, family string) error {
	const most = 100
	return a.onStore(ctx, func(ctx context.Context, store firn.Store) error {
		page, next, err := spaces.Under(ctx, store, spacename.MemberPrefix(family), family, most)
		if err == nil && len(page) > 0 {
			fmt.Fprintln(w)
			err = writeSpaces(w, page)
		}
		if next != "" {
			fmt.Fprint(w, "\n", moreMembers(family))
		}
		return err
	})
}

func moreMembers(family string) string {
	return fmt.Sprintf("%s has more members than are shown: \"firn status --prefix %s\" lists them all\n", family, spacename.MemberPrefix(family))
}

// inspect reads the named space, or all of them if args is empty, and the era unless it is open.
func (a *app) inspect(ctx context.Context, args []string) (found []spaces.Status, trouble *spaces.EraStatus, err error) {
	err = a.onStore(ctx, func(ctx context.Context, store firn.Store) error {
		era, err := firn.InspectEra(ctx, store)
		if err != nil {
			return err
		}
		if era.State != firn.EraOpen {
			trouble = spaces.EraStatusOf(era)
		}
		if len(args) == 0 {
			found, err = spaces.List(ctx, store)
			return err
		}
		status, err := spaces.Inspect(ctx, store, args[0])
		found = []spaces.Status{status}
		return err
	})
	return found, trouble, err
}

// A statusLine repeats the era with each space, so that every line of JSON is a space.
type statusLine struct {
	spaces.Status
	Era *spaces.EraStatus `json:"era,omitzero"`
}

func statusLines(found []spaces.Status, era *spaces.EraStatus) (lines []statusLine) {
	for _, s := range found {
		lines = append(lines, statusLine{s, era})
	}
	return lines
}

func writeJSONLines[T statusLine | layoutReport](w io.Writer, found []T) error {
	lines := json.NewEncoder(w)
	for _, s := range found {
		if err := lines.Encode(s); err != nil {
			return err
		}
	}
	return nil
}

func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

// writeSpaces writes a table of snowflakes and one of counters, then what needs mending.
func writeSpaces(w io.Writer, found []spaces.Status) error {
	var snowflakes, counters, remedies strings.Builder
	for _, s := range found {
		switch s.Kind {
		case firn.KindUnreadable:
			fmt.Fprintf(&remedies, "%s is unreadable: %s\n", s.Name, s.Error)
			continue
		case firn.KindSnowflake:
			fmt.Fprintf(&snowflakes, "%s\t%s\t%d\t%s\t%s\n", s.Name, s.Workers, s.Held, s.Ends, s.Layout)
			if s.Future > 0 {
				fmt.Fprintf(&remedies, "%s: %s\n", s.Name, s.Remedy)
			}
			continue
		}
		fmt.Fprintf(&counters, "%s\t%s\t%s\t%d\t%s\n", s.Name, s.Kind, nextOf(s), s.Left, s.CounterSpec)
		if s.Rewound {
			fmt.Fprintf(&remedies, "%s is rewound: %s\n", s.Name, s.Remedy)
		}
		if s.Left == 0 {
			fmt.Fprintf(&remedies, "%s is used up: it has no numbers left%s\n", s.Name, inPeriod(s.Period))
		}
		if s.Partial {
			remedies.WriteString(moreMembers(s.Name))
		}
	}
	var parts []string
	if snowflakes.Len() > 0 || len(found) == 0 {
		parts = append(parts, "SPACE\tWORKERS\tHELD\tENDS\tLAYOUT\n"+snowflakes.String())
	}
	if counters.Len() > 0 {
		parts = append(parts, "SPACE\tKIND\tNEXT\tLEFT\tDEFINITION\n"+counters.String())
	}
	if remedies.Len() > 0 {
		parts = append(parts, remedies.String())
	}
	table := newTable(w)
	fmt.Fprint(table, strings.Join(parts, "\n"))
	return table.Flush()
}

func nextOf(s spaces.Status) string {
	if s.Next == 0 {
		return "-"
	}
	return cmp.Or(s.NextText, s.Next.String())
}

func writeCounter(w io.Writer, s spaces.Status) error {
	table := newTable(w)
	fmt.Fprintf(table, "space\t%s\n%s\t%s\n", s.Name, s.Kind, s.CounterSpec)
	if s.Period != "" {
		fmt.Fprintf(table, "period\t%s\n", s.Period)
	}
	switch {
	case s.Kind == firn.KindFamily && s.Zone != "":
		fmt.Fprintf(table, "numbers\t%d for each member and period\n", s.Left)
	case s.Kind == firn.KindFamily:
		fmt.Fprintf(table, "numbers\t%d for each member\n", s.Left)
	default:
		fmt.Fprintf(table, "next\t%s\ntaken\t%d\nleft\t%d\n", nextOf(s), s.Taken, s.Left)
	}
	if s.Rewound {
		fmt.Fprintf(table, "rewound\t%s\n", s.Remedy)
	}
	return table.Flush()
}

func writeSnowflake(w io.Writer, s spaces.Status) error {
	table := newTable(w)
	layout := s.Layout
	if layout != s.Spec {
		layout += " (" + s.Spec + ")"
	}
	fmt.Fprintf(table, "space\t%s\nlayout\t%s\nworkers\t%s, %d held\nends\t%s\n", s.Name, layout, s.Workers, s.Held, s.Ends)
	if s.Floor != 0 {
		fmt.Fprintf(table, "floor\t%d\n", s.Floor)
	}
	if s.Future > 0 {
		fmt.Fprintf(table, "future\t%s\n", s.Remedy)
	}
	if len(s.Slots) > 0 {
		fmt.Fprintln(table, "\nSLOT\tSTATE\tMARK\tPID\tHOST")
	}
	for _, slot := range s.Slots {
		fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%s\n", slot.Slot, slot.State, slot.Mark, slot.PID, cmp.Or(slot.Host, "-"))
	}
	return table.Flush()
}
