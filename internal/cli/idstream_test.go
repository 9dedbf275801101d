//go:build unix

package cli

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/firnid/firn/internal/testkit"
)

func TestAnswersComeWhileInputStaysOpen(t *testing.T) {
	t.Parallel()
	skipIfIgnored(t, syscall.SIGTERM)
	for command, want := range map[string]string{"decode --json --layout js53,epoch=2020-01-01": `{"id":"1",`, "mask": "164115991483943"} {
		cmd := newStoreFile(t).command(t, strings.Fields(command)...)
		cmd.Env = append(cmd.Env, maskKeyVariable+"=2b7e151628aed2a6abf7158809cf4f3c")
		in, err := cmd.StdinPipe()
		testkit.Check(t, err)
		out, err := cmd.StdoutPipe()
		testkit.Check(t, err)
		testkit.Check(t, cmd.Start())
		answers := bufio.NewReader(out)
		for _, sent := range []string{"1\n", "1\r\n", "1\r", "\n1\n12"} {
			_, err := io.WriteString(in, sent)
			testkit.Check(t, err)
			if got, err := answers.ReadString('\n'); !strings.HasPrefix(got, want) {
				t.Fatalf("%s answered %q with %q, %v", command, sent, got, err)
			}
		}
		// A signal ends the wait, and the unfinished line is not taken for an ID.
		testkit.Check(t, cmd.Process.Signal(syscall.SIGTERM))
		rest, _ := io.ReadAll(answers)
		if err := cmd.Wait(); fmt.Sprint(err) != "signal: terminated" || len(rest) > 0 {
			t.Errorf("%s ended with %v after printing %q", command, err, rest)
		}
	}
}
