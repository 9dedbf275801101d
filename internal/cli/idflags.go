package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/spacename"
	"github.com/firnid/firn/internal/spaces"
)

// addFormFlag adds a flag that names a text form. Its usage goes on to list them.
func addFormFlag(cmd *cobra.Command, name string, dst *firn.Form, usage string) {
	cmd.Flags().Func(name, usage+": decimal (default), base32, base62 or hex", into(dst, firn.ParseForm))
	completeFlag(cmd, name, oneOf(firn.Decimal.String(), firn.Base32.String(), firn.Base62.String(), firn.Hex.String()))
}

// An origin is where IDs come from, as --layout or --space states it.
type origin struct {
	layout firn.Layout
	space  string
}

func (a *app) addOriginFlags(cmd *cobra.Command, o *origin, layoutUsage, spaceUsage string) {
	addLayoutFlag(cmd, &o.layout, layoutUsage)
	a.addSpaceFlag(cmd, &o.space, spaceUsage)
	cmd.MarkFlagsMutuallyExclusive("layout", "space")
}

func (a *app) addSpaceFlag(cmd *cobra.Command, dst *string, usage string) {
	cmd.Flags().Func("space", usage, func(name string) error {
		*dst = name
		return spacename.CheckOrFamily(name)
	})
	completeFlag(cmd, "space", a.completeSpaceOrFamily)
}

// addSnowflakeFlags adds the flags that [app.snowflakeOf] reads.
func (a *app) addSnowflakeFlags(cmd *cobra.Command, o *origin) {
	a.addOriginFlags(cmd, o, "use the layout `SPEC` (default snowflake)", "use the layout of this `SPACE`")
}

// spaceOf is [app.describe] for a command that takes a space's IDs as integers.
func (a *app) spaceOf(cmd *cobra.Command, o origin) (firn.Space, error) {
	space, err := a.describe(cmd, o)
	if space.Counter.Zone != "" {
		err = fmt.Errorf("space %q restarts its count, so only its text is unique, and this command takes integers: use a space with no date in its pattern", space.Name)
	}
	return space, err
}

// describe returns the origin's space. It opens the store only for one that is not a preset's.
func (a *app) describe(cmd *cobra.Command, o origin) (firn.Space, error) {
	name := cmp.Or(o.space, spaces.Default)
	if preset, ok := spaces.Preset(name); ok {
		return firn.Space{Layout: cmp.Or(o.layout, preset.Layout)}, nil
	}
	return a.lookup(cmd.Context(), name)
}

// snowflakeOf returns the origin's layout.
func (a *app) snowflakeOf(cmd *cobra.Command, o origin) (firn.Layout, error) {
	space, err := a.describe(cmd, o)
	if err != nil {
		return firn.Layout{}, err
	}
	return spaces.LayoutOf(space)
}

// pins are the values of slot fields, by name.
type pins map[string]int64

func (p pins) add(s string) (err error) {
	name, value, ok := strings.Cut(s, "=")
	if !ok || name == "" {
		return fmt.Errorf("%q is not a field and a value, such as datacenter=3", s)
	}
	if _, twice := p[name]; twice {
		return fmt.Errorf("field %q is pinned twice: give it one value", name)
	}
	p[name], err = parseNumber(value)
	return err
}
