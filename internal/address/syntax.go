package address

import (
	"errors"
	"fmt"
	"regexp"
)

// A syntax is what differs between the URLs of two kinds of server.
type syntax struct {
	kind, port string
	settings   []string // firn's own parameters, apart from those for TLS
	params     []string // the client's own parameters that a URL may set
	ignored    []string // other clients' parameters, which bear on neither where the records are nor TLS
	socket     string   // the parameter that names a Unix socket, if any
}

func syntaxFor(scheme string) (syntax, bool) {
	quorum := []string{"prefix", "assume_durable"}
	replicated := []string{"prefix", "assume_durable", "lossless_failover"}
	switch scheme {
	case "postgres", "postgresql":
		return syntax{kind: "postgres", port: "5432", socket: "host",
			settings: append(replicated, "user", "password", "host", "port", "schema"),
			params: []string{"passfile", "connect_timeout", "application_name", "options",
				"target_session_attrs", "default_query_exec_mode", "channel_binding", "require_auth",
				"sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword", "sslsni", "sslnegotiation"},
			ignored: []string{"pgbouncer", "supa", "connection_limit", "pool_timeout", "statement_cache_size", "prepareThreshold",
				"pool_max_conns", "pool_min_conns", "pool_max_conn_lifetime", "pool_max_conn_idle_time", "pool_health_check_period",
				"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "client_encoding", "gssencmode"},
		}, true
	case "mysql", "mariadb":
		return syntax{kind: "mysql", port: "3306", socket: "socket",
			settings: append(replicated, "user", "password", "socket"),
			params:   []string{"timeout", "allowCleartextPasswords"},
			ignored: []string{"parseTime", "loc", "charset", "collation", "interpolateParams", "connection_limit", "pool_timeout",
				"reconnect", "serverTimezone", "useUnicode", "characterEncoding", "allowPublicKeyRetrieval"},
		}, true
	case "redis", "rediss", "valkey", "valkeys":
		return syntax{kind: "redis", port: "6379", settings: replicated,
			params: []string{"cluster", "master_name", "username", "password", "db", "client_name", "protocol", "dial_timeout", "read_timeout", "write_timeout"},
		}, true
	case "etcd":
		return syntax{kind: "etcd", port: "2379", settings: quorum}, true
	case "zk":
		return syntax{kind: "zk", port: "2181", settings: quorum}, true
	case "firn":
		return syntax{kind: "firn", port: "7451"}, true
	}
	return syntax{}, false
}

// errScheme refuses the text before "://". It repeats only a scheme that firn knows.
func errScheme(text string) error {
	if parts := regexp.MustCompile(`^(?:.*[ :='"])?([a-z]+)(\+\w+)?$`).FindStringSubmatch(text); parts != nil {
		switch s, known := syntaxFor(parts[1]); {
		case known && parts[2] == "":
			return fmt.Errorf(`it must start with %s://: drop what comes before that, such as "jdbc:", and any quotes`, parts[1])
		case s.kind == "postgres" || s.kind == "mysql": // Elsewhere a + may ask for TLS or Sentinel.
			return fmt.Errorf("it must start with %s://: drop the + and the driver's name", parts[1])
		}
	}
	return errors.New("its scheme is unknown: use postgres://, mysql://, redis://, etcd://, zk:// or firn://, or for SQLite a plain path")
}

// ownName returns firn's name for a parameter that other clients spell otherwise.
func ownName(name string) string {
	switch name {
	case "ssl-ca", "ssl_ca", "ssl_ca_certs":
		return "tls_ca"
	case "ssl-cert", "ssl_cert", "ssl_certfile":
		return "tls_cert"
	case "ssl-key", "ssl_key", "ssl_keyfile":
		return "tls_key"
	case "unix_socket":
		return "socket"
	case "currentSchema", "search_path":
		return "schema"
	}
	return name
}
