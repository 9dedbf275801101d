package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  noArgs,
		RunE:  a.printVersion,
	}
}

// addVersionFlag makes --version print what the command does. Cobra's own flag
// needs a template for that, which would make the linker keep every unused method.
func (a *app) addVersionFlag(root *cobra.Command) {
	asked, otherwise := root.Flags().BoolP("version", "v", false, "version for firn"), root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if *asked {
			return a.printVersion(cmd, args)
		}
		return otherwise(cmd, args)
	}
}

func (a *app) printVersion(cmd *cobra.Command, _ []string) error {
	_, err := fmt.Fprintln(cmd.OutOrStdout(), "firn", a.version)
	return err
}

// describeBuild prefers the linker's stamp to the module version that Go
// records, which is a tag, a commit's pseudo-version, or "(devel)" under "go run".
func describeBuild(stamp string) string {
	var recorded string
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", cmp.Or(stamp, recorded, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
