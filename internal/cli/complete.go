package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/spaces"
)

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // cmd has no such flag
	}
}

// completeFile leaves a flag's value to the shell, which offers paths.
func completeFile(cmd *cobra.Command, name string) {
	completeFlag(cmd, name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
}

// oneOf completes a word from choices.
func oneOf(choices ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		matches := slices.DeleteFunc(slices.Clone(choices), func(s string) bool { return !strings.HasPrefix(s, prefix) })
		return matches, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeSpace completes a first argument that names a space.
func (a *app) completeSpace(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.completeName(cmd, prefix, firn.CheckName)
}

// completeSpaceOrFamily completes a flag that takes either.
func (a *app) completeSpaceOrFamily(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return a.completeName(cmd, prefix, spacename.CheckOrFamily)
}

// completeName offers the presets, and the names that pass check in a store that exists and answers quickly.
func (a *app) completeName(cmd *cobra.Command, prefix string, check func(string) error) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), time.Second)
	defer cancel()
	names := firn.Presets()
	if store, err := a.openExisting(ctx); err == nil {
		defer a.close(store)
		const most = 1000
		stored, next, _ := firn.SpacesUnder(ctx, store, prefix, "", most) // a prompt has no place for an error
		if next != "" {
			// The shell must not fill in what only these first names have in common.
			if prefix != "" {
				names = append(names, prefix)
			}
			if !strings.Contains(prefix, ":") { // A family must not hide what sorts after it.
				rest, _ := firn.Overview(ctx, store)
				stored = append(stored, rest...)
			}
		}
		for _, space := range stored {
			switch {
			case check(space.Name) != nil:
			case space.Kind() == firn.KindUnreadable: // a shell shows what follows the tab beside the name
				names = append(names, space.Name+"\t"+spaces.Printable(space.Err.Error()))
			default:
				names = append(names, space.Name)
			}
		}
	}
	slices.Sort(names)
	return oneOf(slices.Compact(names)...)(cmd, nil, prefix)
}
