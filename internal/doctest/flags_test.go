//go:build linux

package doctest

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/firnid/firn/internal/testkit"
)

func submatches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// readHelp returns the flags and subcommands in a command's help.
func readHelp(command string) (flags, subcommands []string) {
	help := string(testkit.Must(exec.Command("firn", strings.Fields(command+" --help")...).Output()))
	_, list, _ := strings.Cut(help, "Available Commands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	return submatches(`(?m)^ +(?:-\w, )?(--[\w-]+)`, help), submatches(`(?m)^  (\w+)`, list)
}

// usages returns the flags that the pages show with each command: in a line of
// code that has it, or in a table on such a page.
func usages(pages []page) (inLine, onPage map[string][]string) {
	const flag = `(--[\w-]+)`
	inLine, onPage = map[string][]string{}, map[string][]string{}
	for _, p := range pages {
		code := strings.Join(p.spans, "\n")
		for _, b := range p.blocks {
			if b.language == "sh" || b.language == "console" || b.language == "text" {
				code += "\n" + b.text
			}
		}
		for _, use := range submatches(`(?m)(?:^|\$ |\(|\| )firn ([a-z].*)`, code) {
			command := strings.Fields(use)[0]
			inLine[command] = append(inLine[command], submatches(flag, use)...)
			onPage[command] = append(onPage[command], submatches(flag, code)...)
		}
	}
	return inLine, onPage
}

func TestCommandsAndFlags(t *testing.T) {
	inLine, onPage := usages(readPages())
	global, commands := readHelp("")
	if len(commands) < 10 || !slices.Contains(global, "--store") {
		t.Fatalf("cannot read the help: it has %q and %q", commands, global)
	}
	for _, flag := range global {
		if !slices.Contains(onPage["help"], flag) {
			t.Errorf(`the page about "firn help" lacks %s`, flag)
		}
	}
	for _, command := range commands {
		flags, subcommands := readHelp(command)
		for _, subcommand := range subcommands {
			more, _ := readHelp(command + " " + subcommand)
			flags = append(flags, more...)
		}
		if _, shown := inLine[command]; !shown {
			t.Errorf("no page shows firn %s", command)
		}
		for _, flag := range flags {
			if !slices.Contains(global, flag) && !slices.Contains(onPage[command], flag) {
				t.Errorf("no page about firn %s has %s", command, flag)
			}
		}
		for _, flag := range inLine[command] {
			if !slices.Contains(flags, flag) {
				t.Errorf("a page gives firn %s the flag %s, which it lacks", command, flag)
			}
		}
		delete(inLine, command)
	}
	for command := range inLine {
		t.Errorf("a page shows firn %s, which is no command", command)
	}
}
