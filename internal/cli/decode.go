package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/cli/when"
	"github.com/firnid/firn/internal/decode"
)

// maxDoubts is how many implausible dates get a warning each.
const maxDoubts = 3

// A decoding is what "firn decode" was asked for.
type decoding struct {
	origin    origin
	form      firn.Form
	zone      *time.Location
	json, csv bool
}

func (a *app) decodeCommand() *cobra.Command {
	d := decoding{zone: time.UTC}
	cmd := &cobra.Command{
		Use:   "decode [ID...]",
		Short: "Show the time and fields in IDs",
		Long: fmt.Sprintf(`Show the time, age and fields of each ID, or the time in a UUIDv7 or ULID.

An ID does not say which layout made it. If its date is implausible, a warning
lists the presets that give a likely one.

With no ID, read standard input: one ID a line, of at most %d bytes. Spaces,
quotes and trailing commas around an ID are ignored. A damaged line ends the run.`, decode.MaxLine),
		Example: `  firn decode 175928847299117063 --layout discord
  firn decode 0DYH4FVWJ4A07 --layout tsid --format base32 --tz Asia/Shanghai
  firn decode --space orders --json < ids.txt`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.decode(cmd, args, d) },
	}
	a.addSnowflakeFlags(cmd, &d.origin)
	addFormFlag(cmd, "format", &d.form, "read IDs in this `FORM`")
	flags := cmd.Flags()
	flags.Func("tz", "show times in this `ZONE`, such as Asia/Shanghai, +08:00 or local (default UTC)", into(&d.zone, when.LoadZone))
	flags.BoolVar(&d.json, "json", false, "print one JSON object a line")
	flags.BoolVar(&d.csv, "csv", false, "print CSV with a header")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	return cmd
}

func (a *app) decode(cmd *cobra.Command, args []string, d decoding) error {
	layout, err := a.snowflakeOf(cmd, d.origin)
	if err != nil {
		return err
	}
	decoder, s := decode.New(layout, d.form, d.zone), &idStream{cmd: cmd}
	if d.csv {
		s.pending = append(decoder.AppendCSVHeader(nil), '\n')
	}
	cards, doubts := onTerminal(os.Stdout), 0
	err = s.each(args, func(text string) error {
		r, err := decoder.Decode(text)
		if err != nil {
			return err
		}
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
	return err
}
