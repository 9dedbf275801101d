// Package cli is the firn command. Each subcommand has a file of its name.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
)

// An app is what the subcommands share.
type app struct {
	version  string
	location *string // of the store; nil without --store
	timeout  time.Duration
	log      *slog.Logger

	stopsBySignal bool // whether a signal is the command's normal end
}

// Main runs the command that os.Args names and returns its exit status. After
// a signal it cleans up and, unless it is a server, ends the process by that
// signal instead. The version is the one stamped by the linker, if any.
func Main(version string) int {
	ctx := watchSignals()
	stderr := newOutput(ctx, os.Stderr)
	a := &app{version: describeBuild(version), timeout: time.Minute, log: slog.New(plainHandler{out: stderr})}
	err := a.root(newOutput(ctx, os.Stdout), stderr).ExecuteContext(ctx)

	if sig, ok := errors.AsType[interruption](context.Cause(ctx)); ok && !a.stopsBySignal {
		if errors.Is(err, firn.ErrRewound) {
			report(stderr, err.Error())
		}
		return sig.resend()
	}
	switch {
	case err == nil:
		return 0
	case isClosedPipe(err):
		return statusAfter(syscall.SIGPIPE)
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("--timeout %v has passed: %w", a.timeout, err)
	}
	report(stderr, err.Error())
	return 1
}

func (a *app) root(stdout, stderr io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:   "firn",
		Short: "Unique integer IDs that never repeat",
		Long: `firn issues unique integer IDs. An ID is never issued twice in a space, among
all the processes that share a store.`,
		Example: `  firn next                          one snowflake ID
  firn next js53 -n 5                five IDs that JavaScript keeps exactly
  firn create orders --layout js53   a space of your own
  firn create bookings --counter     a counter: 1, 2, 3
  firn status                        the spaces in the store`,
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
	}
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetFlagErrorFunc(explainFlagError)
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)

	flags := root.PersistentFlags()
	flags.Func("store", "`LOCATION` of the store: a file's path, or a postgres://, mysql://, redis://, etcd://, zk:// or firn:// URL\n(default $FIRN_STORE, or the systemd service's store, or firn/ids.db in your state directory)", func(s string) error {
		a.location = &s
		return nil
	})
	flags.Func("timeout", "give up after waiting this `DURATION` for the store, a slot or the clock (default 1m)", into(&a.timeout, parseTimeout))
	completeFile(root, "store")

	root.AddCommand(
		a.nextCommand(), a.createCommand(), a.statusCommand(), a.raiseCommand(), a.backfillCommand(), a.serveCommand(),
		a.recoverCommand(), a.moveCommand(), a.retireCommand(), a.reclaimCommand(),
		a.decodeCommand(), a.makeCommand(), a.rangeCommand(), a.maskCommand(), a.unmaskCommand(), a.uuidCommand(),
		a.layoutCommand(), a.versionCommand(),
	)
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	refuseUnknownCommands(root)
	a.addVersionFlag(root)
	return root
}
