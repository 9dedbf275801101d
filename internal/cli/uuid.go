package cli

import (
	"github.com/spf13/cobra"

	"github.com/firnid/firn/internal/uuids"
)

func (a *app) uuidCommand() *cobra.Command {
	count, version := int64(1), uuids.V7
	cmd := &cobra.Command{
		Use:   "uuid",
		Short: "Print new UUIDs",
		Long: `Print new UUIDs, one a line. They need no store: their random bits keep them apart.

Version 7 starts with the time, and rises within a run. Version 4 is all random.`,
		Example: `  firn uuid
  firn uuid --version 4 -n 10`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var text []byte
			for left := count; left > 0; left -= maxBatch {
				if err := cmd.Context().Err(); err != nil {
					return err
				}
				text = text[:0]
				for range min(left, maxBatch) {
					text = append(version.Append(text), '\n')
				}
				if _, err := cmd.OutOrStdout().Write(text); err != nil {
					return err
				}
			}
			return nil
		},
	}
	cmd.Flags().FuncP("count", "n", "print `N` UUIDs (default 1)", into(&count, parseNumber))
	cmd.Flags().Func("version", "make version `N`: 7 (default) or 4", into(&version, uuids.ParseVersion))
	completeFlag(cmd, "version", oneOf("7", "4"))
	return cmd
}
