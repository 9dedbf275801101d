package cli

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/cli/when"
	"github.com/firnid/firn/internal/decode"
	"github.com/firnid/firn/internal/spaces"
)

// maxDoubts is how many implausible dates get a warning each.
const maxDoubts = 3

// A decoding is what "firn decode" was asked for.
type decoding struct {
	origin    origin
	form      firn.Form
	zone      *time.Location // nil without --tz
	json, csv bool
}

func (a *app) decodeCommand() *cobra.Command {
	var d decoding
	cmd := &cobra.Command{
		Use:   "decode [ID...]",
		Short: "Show the time and fields in IDs",
		Long: fmt.Sprintf(`Show the time, age and fields of each ID, or the time in a UUIDv7 or ULID.

An ID does not say which layout made it. If its date is implausible, a warning
lists the layouts that give a likely one. A link to a post or a message can
stand for the ID in it.

With the --space of a counter or a family that has a pattern, show the parts of
each text, or fail if it is mistyped.

With no ID, read standard input: one ID a line, of at most %d bytes. Spaces,
quotes, trailing commas and a spreadsheet's ="..." around an ID are ignored. A
damaged line ends the run.`, decode.MaxLine),
		Example: `  firn decode 175928847299117063 --layout discord
  firn decode 0DYH4FVWJ4A07 --layout tsid --format base32 --tz Asia/Shanghai
  firn decode --space coupon 402917366
  firn decode --space orders --json < ids.txt`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.decode(cmd, args, d) },
	}
	a.addOriginFlags(cmd, &d.origin, "use the layout `SPEC` (default snowflake)", "use the layout or the pattern of this `SPACE`")
	addFormFlag(cmd, "format", &d.form, "read IDs in this `FORM`")
	flags := cmd.Flags()
	flags.Func("tz", "show times in this `ZONE`, such as Asia/Shanghai, +08:00 or local (default UTC, or a pattern's own)", into(&d.zone, when.LoadZone))
	flags.BoolVar(&d.json, "json", false, "print one JSON object a line")
	flags.BoolVar(&d.csv, "csv", false, "print CSV with a header")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	a.addColumnFlags(cmd, &d)
	return cmd
}

func (a *app) decode(cmd *cobra.Command, args []string, d decoding) error {
	space, err := a.describe(cmd, d.origin)
	if err != nil {
		return err
	}
	if space.Counter.Pattern != "" {
		return decodeSerials(cmd, args, space, d)
	}
	layout, err := spaces.LayoutOf(space)
	if err != nil {
		return err
	}
	decoder, s := decode.New(layout, d.form, cmp.Or(d.zone, time.UTC)), &idStream{cmd: cmd}
	if d.csv {
		s.pending = append(decoder.AppendCSVHeader(nil), '\n')
	}
	cards, doubts := onTerminal(os.Stdout), 0
	var rounding decode.Rounding
	err = s.each(args, func(text string) error {
		r, err := decoder.Decode(text)
		if err != nil {
			return err
		}
		rounding.Add(r)
		switch {
		case d.json:
			s.pending = decoder.AppendJSON(s.pending, r)
		case d.csv:
			s.pending = decoder.AppendCSV(s.pending, r)
		case cards:
			s.pending = decoder.AppendCard(s.pending, r, s.now)
		default:
			s.pending = decoder.AppendLine(s.pending, r, s.now)
		}
		s.pending = append(s.pending, '\n')
		if decoder.Plausible(r, s.now) {
			return nil
		}
		if doubts++; doubts > maxDoubts {
			return nil
		}
		if err := s.flush(); err != nil { // so that the warning follows its ID
			return err
		}
		a.log.Warn(decoder.Doubt(r, s.now))
		return nil
	})
	if err == nil && doubts > maxDoubts {
		a.log.Warn(fmt.Sprintf("%d IDs in all have an implausible date", doubts))
	}
	if warning := rounding.Warning(); warning != "" {
		a.log.Warn(warning)
	}
	return err
}

func decodeSerials(cmd *cobra.Command, args []string, space firn.Space, d decoding) error {
	if cmd.Flags().Changed("format") {
		return errFormWithPattern(space)
	}
	decoder, err := decode.NewSerial(space, d.zone)
	if err != nil {
		return err
	}
	s, write := &idStream{cmd: cmd}, decoder.AppendLine
	switch {
	case d.json:
		write = decoder.AppendJSON
	case d.csv:
		s.pending, write = append(decoder.AppendCSVHeader(nil), '\n'), decoder.AppendCSV
	}
	return s.each(args, func(text string) error {
		serial, err := decoder.Decode(text)
		if err == nil {
			s.pending = append(write(s.pending, serial), '\n')
		}
		return err
	})
}
