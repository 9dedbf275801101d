package cli

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firnid/firn/internal/server"
	"github.com/firnid/firn/internal/testkit"
)

const secretToken = "hush-0123456789abcdef"

// serveSettings applies words, each a flag or a NAME=value, without opening any port.
func serveSettings(t *testing.T, words string) (config server.Config, log string, err error) {
	var args []string
	for word := range strings.FieldsSeq(words) {
		if name, value, _ := strings.Cut(word, "="); strings.HasPrefix(name, "FIRN_") {
			t.Setenv(name, value)
		} else {
			args = append(args, word)
		}
	}
	var f serveFlags
	cmd := new(cobra.Command)
	f.addTo(cmd)
	store := cmd.Flags().String("store", "", "")
	if err := cmd.ParseFlags(args); err != nil {
		return config, "", err
	}
	if err := setFromEnvironment(cmd.Flags()); err != nil {
		return config, "", err
	}
	endpoints, err := server.Endpoints(f.addresses)
	if err != nil {
		return config, "", err
	}
	var logged bytes.Buffer
	config, err = f.configFor(endpoints, *store != "", slog.New(slog.NewTextHandler(&logged, nil)))
	return config, logged.String(), err
}

func withoutFirnVariables(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "FIRN_") {
			t.Setenv(name, "")
			testkit.Check(t, os.Unsetenv(name))
		}
	}
}

func TestServeRefusals(t *testing.T) {
	withoutFirnVariables(t)
	t.Chdir(t.TempDir())
	testkit.Check(t, os.WriteFile("tokens", []byte(secretToken), 0o600))
	testkit.Check(t, os.WriteFile("empty", nil, 0o600))
	tokens := " FIRN_TOKENS=" + secretToken
	for words, want := range map[string]string{
		"--http :0": "name the store",
		"--http 127.0.0.1:0 --redis 0.0.0.0:0 --anonymous":    "--redis 0.0.0.0:0 is beyond loopback",
		"FIRN_GRPC=[::]:0" + tokens:                           "name the store",
		"--grpc 192.0.2.1:0 --store ids.db":                   "or pass --anonymous",
		"FIRN_HTTP=:0 FIRN_STORE=ids.db FIRN_ANONYMOUS=false": "or pass --anonymous",
		"--http :0 --store ids.db FIRN_TOKENS=":               "FIRN_TOKENS: no token is given",
		"--token-file empty":                                  "--token-file: no token is given",
		"--token-file " + secretToken:                         "cannot read the file of --token-file",
		"--token-file tokens" + tokens:                        "keep one",
		"--anonymous" + tokens:                                "contradicts",
		"FIRN_TOKEN_FILE=":                                    "FIRN_TOKEN_FILE: the path is empty",
		"FIRN_TLS_CERT= FIRN_TLS_KEY=":                        "FIRN_TLS_CERT: the path is empty",
		"--tls-key tokens":                                    "go together",
		"--tls-cert tokens --tls-key tokens":                  "cannot load the certificate",
		"--tls-cert tokens FIRN_TLS_KEY=" + secretToken:       "the file of --tls-key",
		"FIRN_ANONYMOUS=yes":                                  `FIRN_ANONYMOUS: "yes" is not true or false`,
		"FIRN_HTTP=":                                          "not a host and a port",
		"--max-connections 0":                                 "from 1 to",
		"FIRN_MAX_SPACES=99999999999":                         "FIRN_MAX_SPACES: ",
		"--idle-timeout 0s":                                   "positive duration",
		"--min-hold 1ms":                                      "from 10ms to 12h",
		"FIRN_MAX_HOLD=13h":                                   "FIRN_MAX_HOLD: ",
		"--min-hold 1m --max-hold 30s":                        "is above --max-hold",
		"--drain -1s":                                         "not a duration",
		"--leaf-space a/b":                                    "a name has",
		"--log-format xml":                                    "text or json",
	} {
		t.Run("", func(t *testing.T) {
			_, _, err := serveSettings(t, words)
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secretToken) {
				t.Errorf("%s: error = %v, want %q", words, err, want)
			}
		})
	}
}

func TestServeBeyondLoopback(t *testing.T) {
	withoutFirnVariables(t)
	for words, want := range map[string]struct {
		drain           time.Duration
		tokens, warning bool
	}{
		"":                                     {},
		"FIRN_HTTP=:0 --http localhost:0":      {},
		"--http :0 --store ids.db --anonymous": {drain: exposedDrain},
		"--http :0 FIRN_STORE=ids.db --drain 0s FIRN_TOKENS=" + secretToken: {tokens: true, warning: true},
	} {
		t.Run("", func(t *testing.T) {
			config, log, err := serveSettings(t, words)
			if err != nil || config.Drain != want.drain || (config.Service.Tokens != nil) != want.tokens || strings.Contains(log, "plain text") != want.warning {
				t.Errorf("%s: got %+v, %v and the log %q", words, config, err, log)
			}
		})
	}
}

// Should a guard fail here, the lone --tls-key still keeps the server from listening.
func TestServeAppliesItsGuards(t *testing.T) {
	withoutFirnVariables(t)
	for store, want := range map[string]string{"": "name the store", filepath.Join(t.TempDir(), "ids.db"): "or pass --anonymous"} {
		cmd := storeFile(store).command(t, "serve", "--http", ":0", "--tls-key", "none")
		if store == "" {
			cmd.Env = os.Environ()
		}
		if err := cmd.Run(); err == nil || !strings.Contains(cmd.Stderr.(*bytes.Buffer).String(), want) {
			t.Errorf("got %v, %v; want %q", err, cmd.Stderr, want)
		}
	}
}

func TestManualHasEveryServeFlag(t *testing.T) {
	manual, err := os.ReadFile("../../docs/server.md")
	testkit.Check(t, err)
	new(app).serveCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		if !bytes.Contains(manual, []byte("`--"+flag.Name)) || !bytes.Contains(manual, []byte("`"+variableOf(flag.Name)+"`")) {
			t.Errorf("docs/server.md lacks --%s or %s", flag.Name, variableOf(flag.Name))
		}
	})
}
