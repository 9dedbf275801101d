package address

// A syntax is what differs between the URLs of two kinds of server.
type syntax struct {
	kind   string
	port   string
	params []string // the client's own parameters that a URL may set

	replicas bool // a failover may promote a replica that lags
}

func syntaxFor(scheme string) (syntax, bool) {
	switch scheme {
	case "postgres", "postgresql":
		return syntax{kind: "postgres", port: "5432", replicas: true,
			params: []string{"user", "password", "passfile", "connect_timeout", "application_name", "options",
				"target_session_attrs", "default_query_exec_mode", "channel_binding", "require_auth",
				"sslmode", "sslrootcert", "sslcert", "sslkey", "sslpassword", "sslsni", "sslnegotiation"},
		}, true
	case "mysql", "mariadb":
		return syntax{kind: "mysql", port: "3306", replicas: true,
			params: []string{"timeout", "allowCleartextPasswords"},
		}, true
	case "redis", "rediss", "valkey", "valkeys":
		return syntax{kind: "redis", port: "6379", replicas: true,
			params: []string{"cluster", "master_name", "username", "password", "db", "client_name", "protocol", "dial_timeout", "read_timeout", "write_timeout"},
		}, true
	case "etcd":
		return syntax{kind: "etcd", port: "2379"}, true
	case "zk":
		return syntax{kind: "zk", port: "2181"}, true
	}
	return syntax{}, false
}
