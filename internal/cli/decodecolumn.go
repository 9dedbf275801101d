package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/cli/csvfill"
	"github.com/firnid/firn/internal/decode"
	"github.com/firnid/firn/internal/spaces"
)

// addColumnFlags lets "firn decode" read a CSV file in place of a list of IDs.
func (a *app) addColumnFlags(cmd *cobra.Command, d *decoding) {
	var in csvInput
	in.addFlags(cmd, "copy a CSV file, given in place of the IDs, and add the time and fields of the column with this `NAME` or number")
	cmd.MarkFlagsMutuallyExclusive("json", "column")
	cmd.Example += "\n  firn decode --column order_id orders.csv > orders-with-times.csv"
	decodeList := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch changed := cmd.Flags().Changed; {
		case changed("column") && len(args) > 1:
			return misuse(cmd, "with --column, give one file, or none to read standard input")
		case changed("column"):
			in.path, in.progress = append(args, "-")[0], newProgress(cmd.ErrOrStderr())
			err := a.decodeColumn(cmd, &in, *d)
			in.progress.clear()
			return explainBadRows(cmd.ErrOrStderr(), err)
		case changed("no-header"), changed("quoting"), changed("encoding"):
			return misuse(cmd, "--no-header, --quoting and --encoding are for a CSV file: add --column NAME")
		}
		return decodeList(cmd, args)
	}
}

func (a *app) decodeColumn(cmd *cobra.Command, in *csvInput, d decoding) error {
	ctx := cmd.Context()
	space, err := a.describe(cmd, d.origin)
	if err != nil {
		return err
	}
	var notes *columnNotes // of the second pass, which decodes each row just once
	var cells csvfill.Decoding
	if space.Counter.Pattern != "" {
		cells, err = serialCells(cmd, space, d)
	} else {
		cells, err = idCells(space, d, func(decoder *decode.Decoder, r decode.Reading) { notes.add(decoder, r) })
	}
	if err != nil {
		return err
	}
	if err := in.open(ctx); err != nil {
		return err
	}
	defer in.close()
	table, err := csvfill.ScanIDs(in.pass(ctx, "checking"), in.opts, cells)
	if err == nil {
		err = in.source.Rewind()
	}
	if err != nil {
		return in.named(err)
	}
	notes = &columnNotes{now: time.Now()}
	if err := table.WriteDecoded(cmd.OutOrStdout(), in.secondPass(ctx, onTerminal(os.Stdout)), cells); err != nil {
		return fmt.Errorf("copying %s: %w", in.name(), err)
	}
	in.progress.clear()
	for _, warning := range notes.warnings() {
		a.log.Warn(warning)
	}
	return nil
}

func idCells(space firn.Space, d decoding, note func(*decode.Decoder, decode.Reading)) (csvfill.Decoding, error) {
	layout, err := spaces.LayoutOf(space)
	if err != nil {
		return csvfill.Decoding{}, err
	}
	decoder := decode.New(layout, d.form, cmp.Or(d.zone, time.UTC))
	return cellsAfterID(decoder.AppendCSVHeader(nil), func(dst []byte, text string) ([]byte, error) {
		r, err := decoder.Decode(text)
		if err != nil {
			return dst, err
		}
		note(decoder, r)
		return decoder.AppendCSV(dst, r), nil
	}), nil
}

func serialCells(cmd *cobra.Command, space firn.Space, d decoding) (csvfill.Decoding, error) {
	if cmd.Flags().Changed("format") {
		return csvfill.Decoding{}, errFormWithPattern(space)
	}
	decoder, err := decode.NewSerial(space, d.zone)
	if err != nil {
		return csvfill.Decoding{}, err
	}
	return cellsAfterID(decoder.AppendCSVHeader(nil), func(dst []byte, text string) ([]byte, error) {
		serial, err := decoder.Decode(text)
		if err != nil {
			return dst, err
		}
		return decoder.AppendCSV(dst, serial), nil
	}), nil
}

// cellsAfterID is what --csv prints, but for the ID, which the file has already.
func cellsAfterID(header []byte, appendRow func(dst []byte, text string) ([]byte, error)) csvfill.Decoding {
	return csvfill.Decoding{
		Names: strings.Split(string(header), ",")[1:],
		Append: func(dst []byte, text string) ([]byte, error) {
			row, err := appendRow(dst, text)
			return slices.Delete(row, len(dst), len(dst)+bytes.IndexByte(row[len(dst):], ',')+1), err
		},
	}
}

// columnNotes gathers the warnings about a column's IDs. If nil, it ignores them.
type columnNotes struct {
	now      time.Time
	doubts   int
	first    []string // of the doubts
	rounding decode.Rounding
}

func (n *columnNotes) add(decoder *decode.Decoder, r decode.Reading) {
	if n == nil {
		return
	}
	if n.rounding.Add(r); decoder.Plausible(r, n.now) {
		return
	}
	if n.doubts++; n.doubts <= maxDoubts {
		n.first = append(n.first, decoder.Doubt(r, n.now))
	}
}

func (n *columnNotes) warnings() []string {
	all := n.first
	if n.doubts > maxDoubts {
		all = append(all, fmt.Sprintf("%d IDs in all have an implausible date", n.doubts))
	}
	if warning := n.rounding.Warning(); warning != "" {
		all = append(all, warning)
	}
	return all
}
