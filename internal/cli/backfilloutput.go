package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/firnid/firn/internal/await"
	"github.com/firnid/firn/internal/cli/atomicfile"
)

// A backfillOutput is where the rows go. A file appears only with commit.
type backfillOutput struct {
	io.Writer
	isTerminal bool
	commit     func() error
	discard    func()
}

// openOutput fails if the output cannot be written, as far as that can be known
// without writing.
func (b *backfillRun) openOutput(ctx context.Context, stdout io.Writer) (backfillOutput, error) {
	out, err := b.chooseOutput(ctx, stdout)
	if err != nil {
		return out, fmt.Errorf("cannot write the output %s: %w; choose another with -o", b.output, err)
	}
	return out, nil
}

func (b *backfillRun) chooseOutput(ctx context.Context, stdout io.Writer) (out backfillOutput, err error) {
	if location, err := b.storeLocation(); err == nil && isSamePath(location, b.output) {
		return out, errors.New("it is the store")
	}
	info, err := os.Stat(b.output)
	switch standard, _ := os.Stdout.Stat(); {
	case b.output == "-", os.SameFile(info, standard):
		_, err := os.Stdout.Write(nil)
		return backfillOutput{stdout, onTerminal(os.Stdout), func() error { return nil }, func() {}}, err
	case err == nil && !info.Mode().IsRegular(): // a pipe or a device must not be replaced
		file, err := openUntilDone(ctx, b.output, os.O_WRONLY)
		if err != nil {
			return out, err
		}
		if _, err = file.Write(nil); err != nil {
			file.Close()
		}
		return backfillOutput{newOutput(ctx, file), onTerminal(file), file.Close, func() { file.Close() }}, err
	}
	file, err := atomicfile.Create(b.output)
	if err != nil {
		return out, err
	}
	return backfillOutput{file, false, file.Commit, file.Discard}, nil
}

// isSamePath reports whether two paths name one file, which need not exist yet.
func isSamePath(a, b string) bool {
	isSameFile := func(a, b string) bool {
		first, _ := os.Stat(a)
		second, _ := os.Stat(b)
		return os.SameFile(first, second)
	}
	return isSameFile(a, b) || filepath.Base(a) == filepath.Base(b) && isSameFile(filepath.Dir(a), filepath.Dir(b))
}

// openUntilDone is os.OpenFile, but gives up when the context ends: opening a
// named pipe waits for its other end.
func openUntilDone(ctx context.Context, path string, flag int) (*os.File, error) {
	return await.Result(ctx, func() (*os.File, error) { return os.OpenFile(path, flag, 0) })
}
