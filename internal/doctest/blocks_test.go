//go:build linux

package doctest

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/firnid/firn/internal/testkit"
)

// An exception is a step that is not run.
type exception struct{ language, prefix, reason string }

func notRun() []exception {
	return []exception{
		{"java", "", "its libraries come from Maven, which the checks do not use"},
		{"csharp", "", "Debian has no .NET"},
		{"yaml", "scrape_configs:", "it is a part of Prometheus's configuration"},
		{"sh", "go test ./...", "it would run this test"},
		{"sh", "scripts/release", "it takes minutes, and .ci/run runs it"},
		{"sh", "scripts/check-install", "it needs a release, and .ci/run runs it"},
		{"sh", "redis-cli GETSET", "it is for the reader's own Redis, and TestMovingFromRedis in httpapi runs it on one"},
		{"sh", "docker ", "the checks have no Docker engine, and scripts/check-image does the like with runc and buildah"},
		{"sh", "kubectl ", "it needs a cluster, and package kubetest runs it on one"},
		{"sh", "sudo ", "it changes the machine"},
	}
}

func (e exception) covers(s step) bool {
	return e.language == s.language && strings.HasPrefix(s.text, e.prefix)
}

// A step is one command of a sh or console block, or the whole of another block.
type step struct {
	block
	output string // of a console command
}

func stepsOf(blocks []block) (steps []step) {
	for _, b := range blocks {
		if b.language != "sh" && b.language != "console" {
			steps = append(steps, step{block: b})
			continue
		}
		first, continued := len(steps), false
		for line := range strings.Lines(b.text) {
			command, prompted := strings.CutPrefix(line, "$ ")
			switch {
			case continued:
				steps[len(steps)-1].text += line
			case b.language == "sh" || prompted || len(steps) == first:
				steps = append(steps, step{block: block{b.place, b.language, command}})
			default:
				steps[len(steps)-1].output += line
				continue
			}
			continued = strings.HasSuffix(line, "\\\n")
		}
	}
	return steps
}

func TestBlocks(t *testing.T) {
	testkit.Slow(t, "it builds programs")
	pages := readPages()
	snippets := compileSnippets(t, pages)
	for _, p := range pages {
		t.Run(path.Base(p.path), func(t *testing.T) {
			t.Parallel()
			before := "testdata/before/" + strings.TrimSuffix(path.Base(p.path), ".md") + ".sh"
			script, err := os.ReadFile(before)
			if !errors.Is(err, fs.ErrNotExist) {
				testkit.Check(t, err)
			}
			d := newDesk(t, snippets)
			for _, s := range stepsOf(append([]block{{before, "sh", string(script)}}, p.blocks...)) {
				if slices.ContainsFunc(notRun(), func(e exception) bool { return e.covers(s) }) {
					continue
				}
				if err := d.perform(s); err != nil {
					t.Fatalf("%s:\n%s%v", s.place, s.text, err)
				}
			}
		})
	}
}

func TestEveryExceptionIsNeeded(t *testing.T) {
	var steps []step
	for _, p := range readPages() {
		steps = append(steps, stepsOf(p.blocks)...)
	}
	for _, e := range notRun() {
		if !slices.ContainsFunc(steps, e.covers) {
			t.Errorf("no page has %s %q, which is left out because %s", e.language, e.prefix, e.reason)
		}
	}
}

// steady hides what differs from run to run in a command's output.
func steady(output string) string {
	for _, varies := range []string{
		`\b\d{19}\b`, // a new snowflake
		`\d+ years ago`,
		`(?m)meets these needs: .*`, // a plan depends on the date
	} {
		output = regexp.MustCompile(varies).ReplaceAllString(output, "(varies)")
	}
	return strings.TrimSpace(regexp.MustCompile(`(?m) +$`).ReplaceAllString(output, ""))
}

// matches reports whether a command printed what a page shows, where "…" stands for a part of a line.
func matches(printed, shown string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(steady(shown)), "…", ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(steady(printed))
}

// TestFaultyPagesFail shows that the checks can fail.
func TestFaultyPagesFail(t *testing.T) {
	t.Parallel()
	for markdown, want := range map[string]string{
		"```sh\nfirn next typo | cat\n```":              "does not exist",
		"```console\n$ firn next js53 -n 0\n1\n```":     "the page says",
		"```console\n$ firn next typo\n```":             "does not exist",
		"```text\n$ firn next\n```":                     "console",
		"    firn next":                                 "notRun",
		"```ruby\nputs 1\n```":                          "notRun",
		"```sh\nfirn serve --max-connections none\n```": "whole number",
	} {
		err := newDesk(t, nil).perform(stepsOf(parsePage("faulty.md", []byte(markdown)).blocks)[0])
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want an error with %q", markdown, err, want)
		}
	}
}
