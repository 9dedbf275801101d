// Package postgresurl lets [storeurl.Open] open postgres:// and postgresql:// URLs, with pgx.
package postgresurl

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/address"
	"github.com/firnid/firn/internal/sqlurl"
	"github.com/firnid/firn/sqlstore"
	"github.com/firnid/firn/storeurl"
)

// Kind returns the kind to pass to [storeurl.Open].
func Kind() storeurl.Kind { return address.NewKind("postgres", configure, open) }

// configure returns a configuration for each host.
func configure(a address.Address) (map[string]*pgx.ConnConfig, error) {
	configs := map[string]*pgx.ConnConfig{}
	for _, host := range a.Hosts {
		config, err := postgresConfig(a, host)
		if err != nil {
			return nil, err
		}
		configs[host] = config
	}
	return configs, nil
}

func open(ctx context.Context, a address.Address, configs map[string]*pgx.ConnConfig, mustExist bool) (firn.Store, address.Closers, error) {
	cluster, hosts := new(address.Identity), new(hostRing)
	for _, host := range a.Hosts {
		config := configs[host].Copy()
		if len(a.Hosts) > 1 {
			config.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
				if _, err := identifyPostgres(ctx, conn, cluster); err != nil {
					return err
				}
				return pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, conn)
			}
		}
		hosts.connectors = append(hosts.connectors, stdlib.GetConnector(*config))
	}
	allUp := true
	if len(a.Hosts) > 1 {
		var err error
		if allUp, err = surveyPostgres(ctx, a, configs, cluster); err != nil {
			return nil, nil, err
		}
	}
	// The host that is down may be the one with the records, and this one a stranger.
	store, closers, err := sqlurl.Open(ctx, a, hosts, sqlstore.Postgres, mustExist || !allUp)
	if errors.Is(err, address.ErrMissing) && !mustExist {
		err = errors.New("it has no table, and not every host answers: to start a new store, bring them up or name the primary alone")
	}
	return store, closers, err
}

// A hostRing tries hosts in turn, and each attempt goes on where the last one
// stopped. pgx starts at the first host every time, so a silent one there would
// use up every short attempt, and an old primary that came back would be preferred.
type hostRing struct {
	connectors []driver.Connector
	current    atomic.Int64
}

func (r *hostRing) Driver() driver.Driver { return r.connectors[0].Driver() }

func (r *hostRing) Connect(ctx context.Context) (driver.Conn, error) {
	var failures error
	first, n := r.current.Load(), int64(len(r.connectors))
	for i := first; i < first+n; i++ {
		conn, err := r.connectors[i%n].Connect(ctx)
		if err == nil {
			return conn, nil
		}
		r.current.Store((i + 1) % n)
		if failures = errors.Join(failures, err); ctx.Err() != nil {
			break
		}
	}
	return nil, failures
}

// surveyPostgres refuses hosts from two clusters, and two primaries of one.
func surveyPostgres(ctx context.Context, a address.Address, configs map[string]*pgx.ConnConfig, cluster *address.Identity) (allUp bool, err error) {
	var primary address.Identity
	return a.Survey(ctx, func(ctx context.Context, host string) error {
		config := configs[host].Copy()
		config.ValidateConnect = nil
		conn, err := pgconn.ConnectConfig(ctx, &config.Config)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		started, err := identifyPostgres(ctx, conn, cluster)
		if err != nil || started == "" {
			return err
		}
		return primary.Check(started)
	})
}

// identifyPostgres checks the system identifier, which standbys inherit. For a
// primary it returns when the server started, which tells two of them apart.
func identifyPostgres(ctx context.Context, conn *pgconn.PgConn, cluster *address.Identity) (started string, err error) {
	results, err := conn.Exec(ctx, `SELECT max(system_identifier),
		CASE WHEN NOT pg_is_in_recovery() THEN extract(epoch FROM pg_postmaster_start_time()) END
		FROM pg_control_system()`).ReadAll()
	if err != nil {
		return "", fmt.Errorf("ask which cluster it is in: %w", err)
	}
	row := results[0].Rows[0]
	return string(row[1]), cluster.Check(string(row[0]))
}

func postgresConfig(a address.Address, host string) (*pgx.ConnConfig, error) {
	if a.Path == "" { // The default is the user's name, so two users would have two stores.
		return nil, sqlurl.ErrNoDatabase
	}
	params := a.ClientParams()
	if attrs := params.Get("target_session_attrs"); attrs != "" && attrs != "read-write" && attrs != "primary" {
		return nil, errors.New("target_session_attrs must be read-write or primary, since only the primary can reserve IDs")
	}
	params.Set("target_session_attrs", "read-write")
	if err := setPostgresTLS(a, params); err != nil {
		return nil, err
	}
	for name, value := range map[string]string{"user": a.User, "password": a.Password} {
		if value != "" {
			params.Set(name, value)
		}
	}
	if a.Socket != "" {
		_, port, _ := net.SplitHostPort(host)
		params.Set("host", a.Socket)
		params.Set("port", port)
		host = ""
	}
	config, err := pgx.ParseConfig("postgres://" + host + "/" + url.PathEscape(a.Path) + "?" + address.Encode(params))
	if bad, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		bad.ConnString = "the parameters" // pgx's own redaction is best effort.
	}
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, a.ConnectTimeout())
	// PgBouncer may hand each statement to another server, and refuses start-up
	// parameters that it does not know, such as PGOPTIONS and PGTZ would add.
	if !params.Has("default_query_exec_mode") {
		config.DefaultQueryExecMode = pgx.QueryExecModeExec
	}
	maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return !params.Has(name) })
	config.RuntimeParams["application_name"] = cmp.Or(params.Get("application_name"), "firn")
	return config, nil
}

// setPostgresTLS puts firn's TLS parameters in libpq's words. It departs from
// libpq where that would encrypt without verifying, or ignore a certificate.
func setPostgresTLS(a address.Address, params url.Values) error {
	mode, err := a.TLSMode()
	if err != nil {
		return err
	}
	sslmode := params.Get("sslmode")
	hasFiles := params.Has("sslrootcert") || params.Has("sslcert")
	switch {
	case hasFiles && (mode == "false" || mode == "" && sslmode != ""):
		return errors.New("the URL allows a connection without TLS, which can ignore its certificates: use sslmode=verify-full")
	case mode == "" && sslmode == "" && (hasFiles || params.Get("sslnegotiation") == "direct"):
		params.Set("sslmode", "verify-full")
	case mode != "":
		params.Set("sslmode", map[string]string{"false": "disable", "skip-verify": "require", "verify-ca": "verify-ca", "true": "verify-full"}[mode])
	}
	if params.Get("sslrootcert") == "system" && (mode == "skip-verify" || a.Params.Has("tls_ca")) {
		params.Del("sslrootcert")
	}
	for ours, theirs := range map[string]string{"tls_ca": "sslrootcert", "tls_cert": "sslcert", "tls_key": "sslkey"} {
		if a.Params.Has(ours) && params.Has(theirs) {
			return fmt.Errorf("%s and %s mean the same: keep one", ours, theirs)
		} else if a.Params.Has(ours) {
			params.Set(theirs, a.Params.Get(ours))
		}
	}
	return nil
}
