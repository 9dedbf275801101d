package cli

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/spaces"
)

// A search is what "firn range" was asked for.
type search struct {
	origin origin
	times  typedTimes
	form   firn.Form
	column string
	every  calendarUnit // zero without --every
}

func (a *app) rangeCommand() *cobra.Command {
	var s search
	cmd := &cobra.Command{
		Use:   "range FROM TO",
		Short: "Print the bounds of the IDs in a span of time",
		Long: `Print LOW and HIGH such that LOW <= id < HIGH for the IDs from FROM up to, but
not including, TO. So a primary key can serve as a time index.

A date alone is its midnight, and a time may be "now". A tick that lies partly
inside counts whole.

With --every, print a line for each whole day, month or year that the span
touches: its name, LOW and HIGH. Each HIGH is the next LOW, as partitions need.`,
		Example: `  firn range 2026-03-01 2026-04-01 --tz Asia/Shanghai
  firn range 2026-03-01T08:00:00Z now --space orders --sql orders.id
  firn range 2027-01-01 2028-01-01 --every month --space orders --tz UTC`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return misuse(cmd, "give two times, FROM and TO, each in quotes if it has a space")
			}
			return a.search(cmd, args[0], args[1], s)
		},
	}
	a.addSnowflakeFlags(cmd, &s.origin)
	addFormFlag(cmd, "format", &s.form, "write the bounds in this `FORM`")
	s.times.addFlag(cmd)
	cmd.Flags().Func("sql", "print an SQL condition on this integer `COLUMN`", into(&s.column, parseSQLColumn))
	cmd.Flags().Func("every", "print the bounds of each `PERIOD` in the zone of --tz: day, month or year", into(&s.every, parseCalendarUnit))
	completeFlag(cmd, "every", oneOf("day", "month", "year"))
	return cmd
}

func (a *app) search(cmd *cobra.Command, fromText, toText string, s search) error {
	if s.column != "" && s.form != firn.Decimal {
		return misuse(cmd, "--sql compares integers, so it cannot go with --format "+s.form.String())
	}
	from, err := s.times.parse(fromText)
	if err != nil {
		return fmt.Errorf("FROM: %w", err)
	}
	to, err := s.times.parse(toText)
	if err != nil {
		return fmt.Errorf("TO: %w", err)
	}
	layout, err := a.snowflakeOf(cmd, s.origin)
	if err != nil {
		return err
	}
	lo, hi, err := layout.Bounds(from, to)
	if err != nil {
		return err
	}
	text := s.format(lo, hi)
	if s.every != (calendarUnit{}) {
		s.times.assumedUTC = s.times.zone == nil
		partitions, err := s.every.partitions(layout, from, to, cmp.Or(s.times.zone, time.UTC))
		if err != nil {
			return err
		}
		var lines strings.Builder
		for _, p := range partitions {
			lines.WriteString(p.name + " " + s.format(p.lo, p.hi))
		}
		text = lines.String()
	}
	if _, err := io.WriteString(cmd.OutOrStdout(), text); err != nil {
		return err
	}
	s.times.noteZone(cmd)
	switch {
	case from.Equal(to):
		a.log.Warn("the range is empty, as TO is not included: for one whole day, give the next day as TO")
	case lo == hi:
		a.log.Warn(fmt.Sprintf("the range is empty, as layout %s begins only on %s", layout, spaces.FormatTime(layout.Epoch())))
	}
	return nil
}

// format returns the line for a pair of bounds.
func (s search) format(lo, hi firn.ID) string {
	if s.column != "" {
		return fmt.Sprintf("%s >= %d AND %s < %d\n", s.column, lo, s.column, hi)
	}
	return s.form.Format(lo) + " " + s.form.Format(hi) + "\n"
}

// parseSQLColumn accepts only what is a column's name in SQL and nothing more. It
// adds no quotes, since to MySQL "id" is a string, and elsewhere `id` is an error.
func parseSQLColumn(s string) (string, error) {
	const (
		quoted = `[\pL\pM\pN_]([\pL\pM\pN_ ]|-[\pL\pN])*`
		name   = `([\pL_][\pL\pM\pN_]*|"` + quoted + `"|` + "`" + quoted + "`" + `|\[` + quoted + `\])`
	)
	if !regexp.MustCompile(`^` + name + `(\.` + name + `)*$`).MatchString(s) {
		return "", fmt.Errorf(`%q is not a column's name: use letters, digits and _, as in orders.id, inside your database's quotes if it has spaces or hyphens`, s)
	}
	return s, nil
}
