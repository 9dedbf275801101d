package cli

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
)

func (a *app) layoutCommand() *cobra.Command {
	var (
		needs               firn.Needs
		spreadsheet, asJSON bool
		space               string
		sql                 = sqlRequest{column: "id", timeColumn: "created_at"}
	)
	cmd := &cobra.Command{
		Use:   "layout [SPEC]",
		Short: "List the named layouts, explain or plan one, or print its SQL",
		Long: `With no argument, list the named layouts. With a SPEC or --space, explain that
layout. With any of the needs below, plan one: a preset if one fits. Only --space
needs a store.

With --sql, print expressions for an ID's time and fields, and for the first ID
of a time.

A plan leaves room for rolling deploys: four workers for each replica, or two if
bits are short. If no layout meets the needs, the error says which to relax.`,
		Example: `  firn layout
  firn layout js53
  firn layout snowflake,epoch=2025-01-01 --json
  firn layout --space orders --sql postgres
  firn layout --replicas 200 --rate 5000 --javascript
  firn layout --spreadsheet --oldest 2012-03-01 --years 20`,
		Args: func(cmd *cobra.Command, args []string) error { return noArgs(cmd, args[min(len(args), 1):]) },
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return oneOf(firn.LayoutNames()...)(cmd, args, prefix)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			need := firstGiven(cmd, "replicas", "rate", "years", "oldest", "digits", "javascript", "spreadsheet")
			switch stray := firstGiven(cmd, "column", "time-column"); {
			case need != "" && (len(args) > 0 || space != "" || sql.dialect != ""):
				return misuse(cmd, fmt.Sprintf("--%s is for planning a layout, and cannot go with a spec, --space or --sql", need))
			case space != "" && len(args) > 0:
				return misuse(cmd, "give a spec or --space, not both")
			case stray != "" && sql.dialect == "":
				return misuse(cmd, fmt.Sprintf("--%s needs --sql", stray))
			case space != "" || sql.dialect != "" && len(args) == 0:
				layout, err := a.snowflakeOf(cmd, origin{space: space})
				if err != nil {
					return err
				}
				args = []string{layout.String()}
			}
			if spreadsheet && (needs.Digits == 0 || needs.Digits > firn.SpreadsheetDigits) {
				needs.Digits = firn.SpreadsheetDigits
			}
			var (
				reports []layoutReport
				err     error
			)
			write := writeLayout
			switch {
			case need != "":
				reports, err = planLayout(needs)
			case len(args) > 0:
				reports, err = explainLayouts(args)
			default:
				reports, err = explainLayouts(firn.LayoutNames())
				write = writeLayoutTable
			}
			if err != nil {
				return err
			}
			if asJSON {
				write = writeJSONLines
			} else if sql.dialect != "" {
				write = sql.write
			}
			var text bytes.Buffer
			if err := write(&text, reports); err != nil {
				return err
			}
			_, err = text.WriteTo(cmd.OutOrStdout())
			return err
		},
	}
	flags := cmd.Flags()
	flags.Func("replicas", "plan for `N` generators running at once (default 1)", into(&needs.Replicas, parsePositive))
	flags.Func("rate", "plan for a peak of `N` IDs a second in one replica (default 1000)", into(&needs.Rate, parsePositive))
	flags.Func("years", "plan for IDs that last `N` years from now (default 30)", into(&needs.Years, parseSmall))
	flags.Func("oldest", "plan for backfilling rows as old as `DATE`, in UTC unless it has a zone", into(&needs.Oldest, parseInUTC))
	flags.Func("digits", "plan for IDs of at most `N` digits (default 19)", into(&needs.Digits, parseSmall))
	flags.BoolVar(&needs.JavaScript, "javascript", false, "plan for IDs that are exact as JavaScript numbers")
	flags.BoolVar(&spreadsheet, "spreadsheet", false, "plan for IDs that are exact in spreadsheets: at most 15 digits")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object a line for each layout")
	a.addSpaceFlag(cmd, &space, "use the layout of this `SPACE`")
	flags.Func("sql", "print SQL for this `DATABASE`: postgres, or mysql, which also suits MariaDB", into(&sql.dialect, parseDialect))
	completeFlag(cmd, "sql", oneOf(string(postgresSQL), string(mySQL)))
	flags.Func("column", "in SQL, the `COLUMN` that holds the ID (default id)", into(&sql.column, parseSQLColumn))
	flags.Func("time-column", "in SQL, the `COLUMN` that holds a time (default created_at)", into(&sql.timeColumn, parseSQLColumn))
	cmd.MarkFlagsMutuallyExclusive("json", "sql")
	return cmd
}

func explainLayouts(specs []string) ([]layoutReport, error) {
	reports := make([]layoutReport, len(specs))
	for i, spec := range specs {
		l, err := firn.ParseLayout(spec)
		if err != nil {
			return nil, err
		}
		reports[i] = reportLayout(l)
		if name := strings.ToLower(spec); slices.Contains(firn.LayoutNames(), name) {
			reports[i].Layout = name // which l does not know, if it is an alias
		}
	}
	return reports, nil
}

func planLayout(needs firn.Needs) ([]layoutReport, error) {
	l, err := firn.PlanLayout(needs)
	if err != nil {
		return nil, err
	}
	r := reportLayout(l)
	r.layoutPlan = &layoutPlan{Create: "firn create SPACE --layout " + r.Layout, Crowded: max(needs.Replicas, 1) > r.Replicas}
	return []layoutReport{r}, nil
}
