package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/core/refill"
	"github.com/firnid/firn/internal/server"
	"github.com/firnid/firn/internal/server/service"
)

const (
	// tokensVariable has no flag, since every user of a host can read a command's arguments.
	tokensVariable = "FIRN_TOKENS"
	// exposedDrain is the default of --drain where a load balancer may be in front.
	exposedDrain = 5 * time.Second
)

// serveFlags are the settings of "firn serve".
type serveFlags struct {
	config            server.Config // those that need no more work
	addresses         map[server.Protocol]string
	tokenFile         string
	anonymous         bool
	certFile, keyFile string
	drain             *time.Duration
	logFormat         string
}

func (f *serveFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	f.addresses = map[server.Protocol]string{}
	names := map[server.Protocol]string{server.HTTP: "HTTP", server.Redis: "the Redis protocol", server.GRPC: "gRPC"}
	for _, p := range server.Protocols() {
		flags.Func(string(p), fmt.Sprintf("serve %s at `HOST:PORT` or unix:PATH, or off (default %s)", names[p], p.DefaultAddress()), func(s string) error {
			f.addresses[p] = s
			return nil
		})
	}
	file := func(name string, dst *string, usage string) {
		flags.Func(name, usage, into(dst, parsePath))
		completeFile(cmd, name)
	}
	file("token-file", &f.tokenFile, "serve only those who have a token from this `FILE`")
	flags.BoolVar(&f.anonymous, "anonymous", false, "serve anyone who can connect, even beyond loopback")
	file("tls-cert", &f.certFile, "use TLS, with the certificate chain in this PEM `FILE`")
	file("tls-key", &f.keyFile, "the PEM `FILE` with the certificate's key")

	limits := &f.config.Service
	flags.Func("max-connections", fmt.Sprintf("refuse connections beyond `N`, over all protocols (default %d)", service.DefaultMaxConnections), into(&limits.MaxConnections, parseSmall))
	flags.Func("max-spaces", fmt.Sprintf("keep at most `N` spaces open (default %d)", service.DefaultMaxSpaces), into(&limits.MaxSpaces, parseSmall))
	flags.Func("idle-timeout", "close a silent connection, or an unused member of a family, after this `DURATION` (default 10m, but Redis connections stay open)", into(&limits.IdleTimeout, parseTimeout))
	flags.Func("min-hold", "reserve a snowflake's slot this `DURATION` ahead at first (default 10s)", into(&limits.MinHold, parseHold))
	flags.Func("max-hold", "reserve up to this `DURATION` ahead, which is how long an outage of the store goes unnoticed (default 10m)", into(&limits.MaxHold, parseHold))
	flags.Func("drain", "on a signal, fail /readyz but go on serving for this `DURATION` (default 5s, or 0s on loopback)", into(&f.drain, parseDrain))

	flags.Func("leaf-space", "answer Leaf's snowflake route, with every key drawing from this `SPACE`", into(&f.config.LeafSpace, parseSpace))
	flags.BoolVar(&f.config.AllowLargeIntegers, "allow-large-integers", false, "let INCR answer with integers that JavaScript would round")
	flags.Func("log-format", "write logs in this `FORMAT`: text or json (default text)", into(&f.logFormat, parseLogFormat))
	completeFlag(cmd, "log-format", oneOf("text", "json"))
}

func parsePath(s string) (string, error) {
	if s == "" {
		return "", errors.New("the path is empty: name a file")
	}
	return s, nil
}

func parseDrain(s string) (*time.Duration, error) {
	d, err := time.ParseDuration(s)
	if err != nil || d < 0 {
		return nil, fmt.Errorf("%q is not a duration, such as 0s or 15s", s)
	}
	return &d, nil
}

func parseHold(s string) (time.Duration, error) {
	d, err := time.ParseDuration(s)
	if err != nil || d < refill.ShortestHold || d > refill.LongestHold {
		return 0, fmt.Errorf("%q is not a duration from %v to %v, such as 30s or 1h", s, refill.ShortestHold, refill.LongestHold)
	}
	return d, nil
}

func parseSpace(s string) (string, error) { return s, firn.CheckName(s) }

func parseLogFormat(s string) (string, error) {
	if s != "text" && s != "json" {
		return "", fmt.Errorf("%q is not text or json", s)
	}
	return s, nil
}

func variableOf(flag string) string {
	return "FIRN_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// setFromEnvironment gives each flag that is not on the command line the value
// of its variable. An empty one counts as set, and is refused: it is how a secret
// looks that failed to arrive.
func setFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		value, set := os.LookupEnv(variableOf(flag.Name))
		if !set || flag.Changed || flag.Name == "help" || err != nil {
			return
		}
		if err = flag.Value.Set(value); err != nil {
			if flag.Value.Type() == "bool" {
				err = fmt.Errorf("%q is not true or false", value)
			}
			err = fmt.Errorf("%s: %w", variableOf(flag.Name), err)
		}
	})
	return err
}

// configFor reads the files that the flags name, and refuses what would be
// unsafe at these endpoints.
func (f *serveFlags) configFor(endpoints []server.Endpoint, storeGiven bool, log *slog.Logger) (config server.Config, err error) {
	config = f.config
	config.Service.Logger = log
	if holds := config.Service; holds.MaxHold != 0 && holds.MinHold > holds.MaxHold {
		return config, fmt.Errorf("--min-hold %v is above --max-hold %v: lower the one or raise the other", holds.MinHold, holds.MaxHold)
	}
	if err := f.loadTokens(&config, log); err != nil {
		return config, err
	}
	if i := slices.IndexFunc(endpoints, server.Endpoint.Exposed); i >= 0 {
		exposed := fmt.Sprintf("--%s %s is beyond loopback", endpoints[i].Protocol, endpoints[i].Addr)
		switch open := config.Service.Tokens == nil; {
		case !storeGiven:
			return config, fmt.Errorf("%s, and servers that each use the default store would repeat one another's IDs: name the store with --store or FIRN_STORE", exposed)
		case open && !f.anonymous:
			return config, fmt.Errorf("%s, where anyone could draw IDs and read their volume: give tokens with --token-file or %s, or pass --anonymous", exposed, tokensVariable)
		case !open && f.certFile == "":
			log.Warn("tokens will cross the network in plain text, unless a proxy adds TLS: see --tls-cert")
		}
		config.Drain = exposedDrain
	}
	if f.drain != nil {
		config.Drain = *f.drain
	}
	if (f.certFile == "") != (f.keyFile == "") {
		return config, errors.New("--tls-cert and --tls-key go together: give both or neither")
	}
	if f.certFile != "" {
		err = config.LoadTLS(f.certFile, f.keyFile, log)
	}
	return config, err
}

// loadTokens leaves the server without tokens only if neither source of them is set.
func (f *serveFlags) loadTokens(config *server.Config, log *slog.Logger) (err error) {
	text, set := os.LookupEnv(tokensVariable)
	switch inFile := f.tokenFile != ""; {
	case !set && !inFile:
		return nil
	case set && inFile:
		return fmt.Errorf("both --token-file and %s are set: keep one", tokensVariable)
	case f.anonymous:
		return errors.New("--anonymous contradicts the tokens: keep one or the other")
	case inFile:
		return config.LoadTokens(f.tokenFile, log)
	}
	if config.Service.Tokens, err = service.ParseTokens(text); err != nil {
		return fmt.Errorf("%s: %w", tokensVariable, err)
	}
	return nil
}
