package testserver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A Kind is a kind of server. Its value is its scheme in a store's URL.
type Kind string

// The kinds of server.
const (
	Postgres  Kind = "postgres"
	MySQL     Kind = "mysql" // MariaDB
	Redis     Kind = "redis"
	Etcd      Kind = "etcd"
	ZooKeeper Kind = "zk"

	// OracleMySQL is MySQL itself, which Debian lacks: mysqld from conda-forge's
	// mysql-server, in the directory that $FIRN_TEST_MYSQL names. Its scheme is MySQL's.
	OracleMySQL Kind = "oracle-mysql"

	sentinel Kind = "sentinel"
)

// Kinds returns one kind for each scheme.
func Kinds() []Kind { return []Kind{Postgres, MySQL, Redis, Etcd, ZooKeeper} }

// URL returns the store's URL, as --store takes it.
func (s *Server) URL() string { return s.Kind.URL(s.Addr) }

// URL returns the URL of a server of this kind that is reached at addrs, which
// may be proxies. PostgreSQL has the user and the database "postgres", and
// both MySQLs the user "root" and the database "test". None has a password.
func (k Kind) URL(addrs ...string) string {
	hosts := strings.Join(addrs, ",")
	switch k {
	case Postgres:
		return "postgres://postgres@" + hosts + "/postgres?sslmode=disable"
	case MySQL, OracleMySQL:
		return "mysql://root@" + hosts + "/test"
	}
	return string(k) + "://" + hosts
}

// install lays out the server's files, and returns the command that runs it.
func (s *Server) install(settings []string) ([]string, error) {
	host, port, _ := net.SplitHostPort(s.Addr)
	data := s.dataDir()
	if err := cmp.Or(os.Mkdir(data, 0o700), HandOver(s.dir), HandOver(data)); err != nil {
		return nil, err
	}
	var command []string
	var program string
	var err error
	switch s.Kind {
	case Postgres:
		if program, err = FindServer("postgresql", "/usr/lib/postgresql/*/bin/initdb", "initdb"); err == nil {
			err = s.run(program, "-N", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--locale=C", data)
		}
		command = []string{filepath.Join(filepath.Dir(program), "postgres"), "-D", data, "-h", host, "-p", port, "-k", s.dir,
			"-c", "recovery_init_sync_method=syncfs", "-c", "dynamic_shared_memory_type=mmap"}
	case MySQL:
		options := []string{"--no-defaults", "--datadir=" + data, "--tmpdir=" + s.dir, "--innodb-log-file-size=8M"}
		if program, err = FindServer("mariadb-server", "/usr/sbin/mariadbd", "mariadbd"); err == nil {
			err = s.run(append(append([]string{"mariadb-install-db"}, options...), "--auth-root-authentication-method=normal")...)
		}
		command = append(append([]string{program}, options...), "--socket="+filepath.Join(s.dir, "socket"), "--bind-address="+host, "--port="+port)
	case OracleMySQL:
		options := []string{"--no-defaults", "--user=root", "--datadir=" + data, "--tmpdir=" + s.dir, "--innodb-redo-log-capacity=8M", "--performance-schema=off"}
		setUp := filepath.Join(s.dir, "setup.sql")
		if program, err = findOracleMySQL(); err == nil {
			err = cmp.Or(os.WriteFile(setUp, []byte("CREATE DATABASE test;\n"), 0o644),
				s.run(slices.Concat([]string{program}, options, []string{"--initialize-insecure", "--init-file=" + setUp})...))
		}
		command = append(append([]string{program}, options...), "--socket="+filepath.Join(s.dir, "socket"), "--bind-address="+host, "--port="+port, "--mysqlx=off")
	case sentinel:
		config := filepath.Join(data, "sentinel.conf")
		lines := append([]string{"bind " + host, "port " + port}, settings...)
		if program, err = FindServer("redis-server", "redis-server", "valkey-server"); err == nil {
			err = cmp.Or(os.WriteFile(config, []byte(strings.Join(lines, "\n")+"\n"), 0o644), HandOver(config))
		}
		return []string{program, config, "--sentinel"}, err
	case Redis:
		program, err = FindServer("redis-server", "redis-server", "valkey-server")
		command = []string{program, "--bind", host, "--port", port, "--dir", data, "--save", "", "--appendonly", "yes", "--appendfsync", "always",
			"--repl-diskless-sync-delay", "0"}
	case Etcd:
		program, err = FindServer("etcd-server", "etcd")
		client := "http://" + s.Addr
		command = []string{program, "--data-dir", data, "--listen-client-urls", client, "--advertise-client-urls", client, "--listen-peer-urls", "http://" + FreeAddr()}
	case ZooKeeper:
		config := filepath.Join(s.dir, "zoo.cfg")
		lines := append([]string{"dataDir=" + data, "clientPort=" + port, "clientPortAddress=" + host,
			"admin.enableServer=false", "maxClientCnxns=0", "preAllocSize=1024", "4lw.commands.whitelist=srvr,mntr"}, settings...)
		if program, err = FindServer("zookeeper", "/usr/share/java/zookeeper.jar"); err == nil {
			err = os.WriteFile(config, []byte(strings.Join(lines, "\n")+"\n"), 0o644)
		}
		for _, setting := range settings {
			if tlsPort, ok := strings.CutPrefix(setting, "secureClientPort="); ok {
				s.tlsAddr = net.JoinHostPort(host, tlsPort)
			}
		}
		// TLS needs parts of Netty that Debian's jar does not name.
		for _, part := range []string{"codec", "resolver", "transport-native-unix-common"} {
			program += ":/usr/share/java/netty-" + part + ".jar"
		}
		return []string{"java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", program, "org.apache.zookeeper.server.ZooKeeperServerMain", config}, err
	default:
		err = fmt.Errorf("no kind of server is named %q", s.Kind)
	}
	return append(command, settings...), err
}

// findOracleMySQL does not search PATH, where mysqld is often MariaDB's.
func findOracleMySQL() (string, error) {
	dir := os.Getenv("FIRN_TEST_MYSQL")
	program, err := FindServer("", filepath.Join(dir, "bin", "mysqld"))
	if !errors.Is(err, errShort) && (dir == "" || err != nil) {
		return "", fmt.Errorf("MySQL %w: run micromamba create -p DIR -c conda-forge mysql-server mysql-client, and set FIRN_TEST_MYSQL=DIR", ErrMissing)
	}
	return program, err
}

func (s *Server) ready() bool {
	if s.Kind != ZooKeeper {
		return strings.Contains(s.Log(), map[Kind]string{
			Postgres:    "ready to accept",
			MySQL:       "ready for connections",
			OracleMySQL: "ready for connections",
			sentinel:    "+monitor",
			Redis:       "Ready to accept connections",
			Etcd:        "ready to serve client requests",
		}[s.Kind])
	}
	if s.tlsAddr != "" { // It opens after the plain port has begun to serve.
		conn, err := net.Dial("tcp", s.tlsAddr)
		if err != nil {
			return false
		}
		conn.Close()
	}
	conn, err := net.Dial("tcp", s.Addr)
	if err != nil {
		return false
	}
	defer conn.Close()
	if conn.SetDeadline(time.Now().Add(time.Second)) != nil {
		return false
	}
	fmt.Fprint(conn, "srvr")
	reply, _ := io.ReadAll(conn)
	return strings.Contains(string(reply), "Mode:")
}
