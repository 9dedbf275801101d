package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
)

// into returns a flag's setter that parses its text into dst.
func into[T any](dst *T, parse func(string) (T, error)) func(string) error {
	return func(s string) (err error) {
		*dst, err = parse(s)
		return err
	}
}

// parseNumber reads decimal only. The flag library would read 010 as 8.
func parseNumber(s string) (int64, error) { return parseAtLeast[int64](s, 0) }

// parsePositive refuses 0, which the library would take for "the default".
func parsePositive[N ~int64](s string) (N, error) { return parseAtLeast[N](s, 1) }

func parseAtLeast[N ~int64](s string, least uint64) (N, error) {
	n, err := strconv.ParseUint(s, 10, 63)
	if err != nil || n < least {
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", s, least, int64(math.MaxInt64))
	}
	return N(n), nil
}

// parseSmall reads a positive number that fits an int everywhere.
func parseSmall(s string) (int, error) {
	n, err := parsePositive[int64](s)
	if err != nil || n > math.MaxInt32 {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d", s, math.MaxInt32)
	}
	return int(n), nil
}

func parseTimeout(s string) (time.Duration, error) {
	d, err := time.ParseDuration(s)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a positive duration, such as 500ms, 30s or 5m", s)
	}
	return d, nil
}

// addLayoutFlag adds --layout to cmd.
func addLayoutFlag(cmd *cobra.Command, dst *firn.Layout, usage string) {
	cmd.Flags().Func("layout", usage, into(dst, firn.ParseLayout))
	completeFlag(cmd, "layout", oneOf(firn.LayoutNames()...))
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	return misuse(cmd, err.Error())
}

func misuse(cmd *cobra.Command, what string) error {
	return fmt.Errorf(`%s: see "%s --help"`, what, cmd.CommandPath())
}

// optionalSpace accepts a space's name or no argument.
func optionalSpace(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if err := firn.CheckName(args[0]); err != nil {
		return fmt.Errorf("space %q: %w", args[0], err)
	}
	return noArgs(cmd, args[1:])
}

// oneSpace accepts a space's name.
func oneSpace(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return misuse(cmd, "the space's name is missing")
	}
	return optionalSpace(cmd, args)
}

// orFamily is accept, but also lets a family's name pass, for the library to check.
func orFamily(accept cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && spacename.IsFamily(args[0]) {
			return noArgs(cmd, args[1:])
		}
		return accept(cmd, args)
	}
}

// firstGiven returns the first of the named flags that the command line has, or "".
func firstGiven(cmd *cobra.Command, names ...string) string {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return names[i]
	}
	return ""
}

func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return misuse(cmd, fmt.Sprintf("unexpected argument %q", args[0]))
	}
	return nil
}

// refuseUnknownCommands makes every command that only groups others fail on an
// unknown one, and "help" too. Left alone, they print some help and succeed.
func refuseUnknownCommands(group *cobra.Command) {
	if group.Name() == "help" {
		group.Args = knownTopic
	}
	if group.Runnable() {
		return
	}
	group.Args = cobra.ArbitraryArgs
	group.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		what := fmt.Sprintf("unknown command %q", args[0])
		if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
			what += fmt.Sprintf(" (did you mean %q?)", similar[0])
		}
		return misuse(cmd, what)
	}
	for _, cmd := range group.Commands() {
		refuseUnknownCommands(cmd)
	}
}

func knownTopic(help *cobra.Command, args []string) error {
	topic, rest, err := help.Root().Find(args)
	if err != nil {
		return err
	}
	return noArgs(topic, rest)
}
