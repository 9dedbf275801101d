package anystore

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/server/httpapi"
	ids "github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// mended checks that a location is refused, and returns it as the error's first advice changes it.
func mended(t *testing.T, location, ca string) string {
	t.Helper()
	store, err := Open(t.Context(), location)
	if err == nil {
		store.Close()
		t.Fatalf("%s needs no advice", location)
	}
	t.Log(err)
	advice := func(pattern string) []string { return regexp.MustCompile(pattern).FindStringSubmatch(err.Error()) }
	replace := func(pattern, with string) { location = regexp.MustCompile(pattern).ReplaceAllString(location, with) }
	if start := advice(`must start with (\w+://)`); start != nil {
		replace(`^.*://([^']*)'?`, start[1]+"$1")
	}
	if prefix := advice(`replace it with (prefix=\S+)`); prefix != nil {
		replace(`(?i)\w*schema=\w+`, prefix[1])
	}
	if advice(`a colon before the token`) != nil {
		replace(`://`, "://:")
	}
	if advice(`add tls_ca=FILE`) != nil {
		location += "&tls_ca=" + ca
	}
	if advice(`add tls=verify-ca`) != nil {
		location += "&tls=verify-ca"
	}
	if advice(`change to tls=verify-ca`) != nil {
		replace(`tls=true`, "tls=verify-ca")
	}
	return location
}

// followsCertificateAdvice takes a URL on 127.0.0.1 that ends in a query, and ways to ask for TLS in it.
// The server's certificate does not have the name localhost, as Cloud SQL's have none.
func followsCertificateAdvice(t *testing.T, base string, c certificates, ways ...string) {
	t.Helper()
	unnamed := strings.Replace(base, "127.0.0.1", "localhost", 1)
	for _, way := range append(ways, "tls=true") {
		reads(t, opens(t, mended(t, base+"&"+way, c.ca)), "value")
		reads(t, opens(t, mended(t, unnamed+"&"+way, c.ca)), "value")
	}
	reads(t, opens(t, mended(t, unnamed+"&tls_ca="+c.ca, c.ca)), "value")
	reads(t, opens(t, mended(t, unnamed+"&tls=verify-ca", c.ca)), "value")
	reads(t, opens(t, unnamed+"&ssl=true&tls=skip-verify"), "value")
	refused(t, unnamed+"&tls=verify-ca&tls_ca="+c.otherCA, "unknown authority", "did not sign")
}

func TestCertificateAdvice(t *testing.T) {
	ways := map[testserver.Kind][]string{
		testserver.Postgres: {"sslmode=require", "sslmode=verify-full&sslrootcert=system", "ssl=true", "sslmode=require&channel_binding=require"},
		testserver.MySQL:    {"ssl-mode=REQUIRED", "sslMode=VERIFY_IDENTITY", "ssl-mode=VERIFY_CA", "sslaccept=strict", "useSSL=true", `ssl={"rejectUnauthorized":true}`},
		testserver.Redis:    {"ssl=true&ssl_cert_reqs=required"},
	}
	for _, kind := range testserver.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			c := makeCertificates(t)
			_, addr, path := secured(t, kind, c)
			base := string(kind) + "://" + login + "@" + addr + path + "?" + c.client()
			write(t, opens(t, base+"&tls_ca="+c.ca))
			followsCertificateAdvice(t, base, c, ways[kind]...)
		})
	}
}

func TestPastedPostgres(t *testing.T) {
	t.Parallel()
	server := testserver.For(t, testserver.Postgres)
	plain := server.URL()
	write(t, opens(t, plain))
	dir := testkit.Must(server.Exec("SHOW unix_socket_directories"))
	for _, location := range []string{
		plain + "&pgbouncer=true&connection_limit=1&supa=base-pooler.x&schema=public",
		plain + "&pool_max_conns=10&keepalives=1&keepalives_idle=30&gssencmode=disable",
		"postgresql://postgres@/postgres?host=" + dir + "&port=" + port(server.Addr),
		"postgresql://postgres@localhost:" + port(server.Addr) + "/postgres?host=" + url.QueryEscape(dir),
		mended(t, "jdbc:postgresql://"+server.Addr+"/postgres?user=postgres&password=pw&ssl=false", ""),
		mended(t, "postgresql+psycopg://postgres@"+server.Addr+"/postgres", ""),
		mended(t, "psql '"+plain+"'", ""),
	} {
		reads(t, opens(t, location), "value")
	}
	refused(t, "postgres://postgres@localhost:"+port(server.Addr)+"/postgres?host="+t.TempDir(), "no such file")

	testkit.Must(server.Exec("CREATE SCHEMA app"))
	write(t, opens(t, mended(t, plain+"&schema=app", "")))
	reads(t, opens(t, mended(t, plain+"&currentSchema=app", "")), "value")
	reads(t, opens(t, plain+"&schema=app&prefix=app.firn"), "value")
	if got := testkit.Must(server.Exec("SELECT value FROM app.firn_records WHERE name = 'key'")); got != `\x76616c7565` {
		t.Errorf("the schema's table has %q", got)
	}
}

func TestPastedMySQL(t *testing.T) {
	t.Parallel()
	server := testserver.For(t, testserver.MySQL)
	write(t, opens(t, server.URL()))
	socket := testkit.Must(server.Exec("SELECT @@socket"))
	for _, location := range []string{
		server.URL() + "?parseTime=true&charset=utf8mb4&loc=Local&connection_limit=5&ssl-mode=DISABLED",
		"mysql://root@localhost/test?socket=" + socket,
		mended(t, "mysql+pymysql://root@/test?unix_socket="+socket, ""),
		mended(t, "jdbc:mysql://"+server.Addr+"/test?user=root&useSSL=false&serverTimezone=UTC", ""),
	} {
		reads(t, opens(t, location), "value")
	}
	for _, way := range []string{"ssl-mode=REQUIRED", "sslaccept=accept_invalid_certs", "useSSL=true", "ssl=1"} {
		refused(t, server.URL()+"?"+way, "does not support TLS")
	}
}

// serve starts a firn server on a store in memory, and returns its address.
func serve(t *testing.T, tokens string) string {
	svc := ids.New(firntest.NewStore(), ids.Config{Logger: slog.New(slog.DiscardHandler), Tokens: testkit.Must(ids.ParseTokens(tokens))})
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	server, served := httpapi.New(svc, httpapi.Options{}), make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() { testkit.Check(t, errors.Join(server.Shutdown(context.Background()), <-served, svc.Close())) })
	return listener.Addr().String()
}

func TestFirnServer(t *testing.T) {
	t.Parallel()
	const token = "SECRET-0123456789abcdef="
	c, addr := makeCertificates(t), serve(t, token+" +admin\n")
	write(t, opens(t, "firn://:"+token+"@"+addr))
	reads(t, opens(t, mended(t, "firn://"+token+"@"+testserver.FreeAddr()+","+addr, "")), "value")
	refused(t, "firn://:"+token+"x@"+addr, addr)
	refused(t, "firn://"+addr, "firn://:TOKEN@host")

	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: addr}))
	front.TLS = &tls.Config{Certificates: []tls.Certificate{testkit.Must(tls.LoadX509KeyPair(c.cert, c.key))}}
	front.StartTLS()
	defer front.Close()
	followsCertificateAdvice(t, "firn://:"+token+"@"+front.Listener.Addr().String()+"?", c)
}

func TestSocketsAreNamed(t *testing.T) {
	const one, other = "postgres:///ids?host=/cloudsql/p:r:one&prefix=a", "postgres:///ids?host=/cloudsql/p:r:other&prefix=a"
	if got := Name(one); got != "postgres://localhost:5432/ids?host=/cloudsql/p:r:one&prefix=a" || !Same(one, got) || Same(one, other) {
		t.Errorf("the name is %s, and the other's %s", got, Name(other))
	}
}

// MySQL makes itself a CA, and a certificate with no host name.
func TestMySQLsOwnCertificate(t *testing.T) {
	t.Parallel()
	server := testserver.For(t, testserver.OracleMySQL)
	ca := testkit.Must(server.Exec("SELECT @@datadir")) + "ca.pem"
	write(t, opens(t, mended(t, server.URL()+"?ssl-mode=REQUIRED", ca)))
}
