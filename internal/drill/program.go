//go:build unix

package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// A program is the path of a firn command.
type program string

// build compiles the firn command into dir.
func build(dir string) (program, error) {
	path := filepath.Join(dir, "firn")
	if out, err := exec.Command("go", "build", "-o", path, "github.com/firnid/firn/cmd/firn").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building firn, which needs its checkout as the working directory: %w\n%s", err, out)
	}
	return program(path), nil
}

// command prepares a run on a store. Spaces separate the words.
func (p program) command(ctx context.Context, store, words string) *exec.Cmd {
	return exec.CommandContext(ctx, string(p), append(strings.Fields(words), "--store", store)...)
}

// run runs a command to its end, and returns its standard output even if it fails.
func (p program) run(store, words string) (string, error) {
	return output(p.command(context.Background(), store, words))
}

func output(cmd *exec.Cmd) (string, error) {
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("firn %s: %w: %s", strings.Join(cmd.Args[1:], " "), err, &complaints)
	}
	return string(out), err
}
