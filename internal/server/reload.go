package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"
)

// recheckEvery is how often a [reloader] reads its files.
const recheckEvery = 250 * time.Millisecond

// A secretFile is a file, and the flag that names it.
type secretFile struct{ flag, path string }

// A reloader applies files again when they change. While they are unusable, what
// was applied last stays in use.
type reloader struct {
	subject string
	files   []secretFile
	apply   func(contents []string) error
	log     *slog.Logger

	tried reading // the latest that was applied or complained of
}

// A reading is the files' contents, or why they could not be read.
type reading struct {
	contents []string
	err      error
}

func (r reading) equal(other reading) bool {
	return slices.Equal(r.contents, other.contents) && fmt.Sprint(r.err) == fmt.Sprint(other.err)
}

// read leaves the path out of its error, since that may be the secret itself, given by mistake.
func (r *reloader) read() (now reading) {
	for _, file := range r.files {
		content, err := os.ReadFile(file.path)
		if failure, ok := errors.AsType[*os.PathError](err); ok {
			return reading{err: fmt.Errorf("cannot read the file of %s: %w", file.flag, failure.Err)}
		}
		now.contents = append(now.contents, string(content))
	}
	return now
}

func (r *reloader) load(now reading) error {
	r.tried = now
	if now.err != nil {
		return now.err
	}
	return r.apply(now.contents)
}

// follow runs until ctx ends. A change counts once two readings in a row agree,
// since half a line of tokens can allow more than the whole.
func (r *reloader) follow(ctx context.Context) {
	for _, file := range r.files {
		if info, err := os.Stat(file.path); err == nil && !info.Mode().IsRegular() {
			return // a pipe can be read only once
		}
	}
	for previous, ticks := r.tried, time.Tick(recheckEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		now := r.read()
		if now.equal(previous) && !now.equal(r.tried) {
			if err := r.load(now); err != nil {
				r.log.Warn("cannot load the renewed "+r.subject+", so the previous one stays in use", "error", err)
			}
		}
		previous = now
	}
}
