package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/firnid/firn/internal/cli/csvfill"
	"github.com/firnid/firn/internal/cli/when"
)

// A csvInput is the file that backfill or decode --column reads twice.
type csvInput struct {
	opts     csvfill.Options
	path     string // or - for standard input
	progress *progress
	file     *os.File
	source   *csvfill.Source
}

func (in *csvInput) addFlags(cmd *cobra.Command, columnUsage string) {
	flags := cmd.Flags()
	flags.StringVar(&in.opts.Column, "column", "", columnUsage)
	flags.BoolVar(&in.opts.NoHeader, "no-header", false, "the file has no header, so give columns by number, from 1")
	flags.Func("quoting", "how the file keeps a separator in a cell: `STYLE` csv, none, backslash or csv-backslash (default csv, unless a row has two readings)", into(&in.opts.Quoting, csvfill.ParseQuoting))
	flags.Func("encoding", "read and write the file in the encoding `NAME`, such as gbk, shift_jis or windows-1252", into(&in.opts.Encoding, csvfill.ParseEncoding))
	completeFlag(cmd, "quoting", oneOf(csvfill.Quotings()...))
}

// open opens the file. If that succeeds, the caller must call close.
func (in *csvInput) open(ctx context.Context) (err error) {
	switch in.file = os.Stdin; {
	case in.path != "-":
		if in.file, err = openUntilDone(ctx, in.path, os.O_RDONLY); err != nil {
			return err
		}
	case onTerminal(os.Stdin):
		return errors.New("standard input is a terminal: name a file, or pipe one in")
	}
	in.source, err = csvfill.NewSource(in.file, readerFunc(func(p []byte) (int, error) { return readUntilDone(ctx, in.file, p) }))
	if err != nil {
		in.file.Close()
	}
	return in.named(err)
}

func (in *csvInput) close() {
	in.source.Close()
	in.file.Close()
}

type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// pass reads the file, shows the progress, and stops when the context ends.
func (in *csvInput) pass(ctx context.Context, step string) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		done, total := in.source.Progress()
		in.progress.update(step, done, total)
		return in.source.Read(p)
	})
}

// secondPass is the pass that writes. Its progress would land among rows that go to a terminal.
func (in *csvInput) secondPass(ctx context.Context, toTerminal bool) io.Reader {
	if in.progress.clear(); toTerminal {
		in.progress = &progress{}
	}
	return in.pass(ctx, "writing")
}

func (in *csvInput) name() string {
	if in.path == "-" {
		return "standard input"
	}
	return in.path
}

// named puts the file's name before any error.
func (in *csvInput) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", in.name(), err)
}

// explainBadRows reports each bad row in err but the last, which it returns.
func explainBadRows(stderr io.Writer, err error) error {
	bad, ok := errors.AsType[csvfill.BadRows](err)
	if !ok {
		return err
	}
	for i, err := range bad {
		switch {
		case errors.Is(err, when.ErrNoZone):
			err = fmt.Errorf("%w: state it with --tz, such as --tz Asia/Shanghai or --tz UTC", err)
		case errors.Is(err, when.ErrNoOrder):
			err = fmt.Errorf("%w: add --date-order day-first or --date-order month-first", err)
		case errors.Is(err, when.ErrShortYear):
			err = fmt.Errorf("%w: add --date-order with day-first, month-first or year-first", err)
		}
		if i == len(bad)-1 && len(bad) < csvfill.MaxBadRows {
			return err
		}
		report(stderr, err.Error())
	}
	return fmt.Errorf("stopped after %d bad rows: correct them and any like them, and run again", len(bad))
}
