package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/firnid/firn/internal/anystore"
	"github.com/firnid/firn/internal/server"
)

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve IDs over HTTP, the Redis protocol and gRPC",
		Long: `Serves the store's spaces until SIGINT or SIGTERM. With no address given, all
three protocols listen on loopback. Otherwise only those with an address do.

Listening beyond loopback needs --store, and tokens or --anonymous. Tokens come
from --token-file or $` + tokensVariable + `: one a line or between semicolons, each followed
by the spaces that it is limited to, if any. The token file and the certificate
are read again when they change.

Every flag has an environment variable: --max-spaces is $FIRN_MAX_SPACES.`,
		Example: `  firn serve
  curl ` + server.HTTP.DefaultAddress() + `/v1/next/snowflake
  firn serve --grpc off
  firn serve --redis unix:/run/firn/redis.sock
  FIRN_STORE=postgres://firn@db/ids firn serve --http :7451 --token-file tokens.txt`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.stopsBySignal = true
			signal.Ignore(syscall.SIGHUP) // it asks a server to reload, which this one does unasked
			if err := setFromEnvironment(cmd.Flags()); err != nil {
				return err
			}
			err := a.serve(cmd.Context(), &f, cmd.ErrOrStderr())
			if errors.Is(err, context.Canceled) {
				return nil // stopped before the store had answered
			}
			return err
		},
	}
	f.addTo(cmd)
	return cmd
}

// serve checks every setting before it opens a port, and opens the ports before
// the store, so that a refused start leaves no file behind.
func (a *app) serve(ctx context.Context, f *serveFlags, stderr io.Writer) error {
	log := slog.New(slog.NewTextHandler(stderr, nil))
	if f.logFormat == "json" {
		log = slog.New(slog.NewJSONHandler(stderr, nil))
	}
	a.log = log
	server.PaceCollector()
	endpoints, err := server.Endpoints(f.addresses)
	if err != nil {
		return err
	}
	config, err := f.configFor(endpoints, a.location != nil, log)
	if err != nil {
		return err
	}
	config.Version, _, _ = strings.Cut(a.version, " ")
	location, err := a.storeLocation()
	if err != nil {
		return err
	}
	listeners, err := server.Listen(endpoints)
	if err != nil {
		return err
	}
	defer listeners.Close()

	opening, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	store, err := anystore.Open(opening, location)
	if err != nil {
		return errors.Join(err, ctx.Err())
	}
	defer a.close(store)
	log.Info("starting", "version", config.Version, "store", anystore.Redacted(location), "tokens", config.Service.Tokens != nil)
	return server.Run(ctx, store, listeners, config)
}
