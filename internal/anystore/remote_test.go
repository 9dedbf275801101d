package anystore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
	"github.com/firnid/firn/storeurl"
)

const password = "SECRET@/#%+?&"

var login = url.UserPassword("me", password).String()

func opens(t *testing.T, location string) storeurl.Store {
	t.Helper()
	store, err := Open(t.Context(), location)
	testkit.Check(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

// refused checks that using a location fails soon, in one line without the password.
func refused(t *testing.T, location string, wants ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	store, err := Open(ctx, location)
	if err == nil {
		_, err = store.Get(ctx, "key")
		store.Close()
	}
	if err == nil || ctx.Err() != nil || strings.Contains(err.Error(), "SECRET") || strings.Contains(err.Error(), "\n") {
		t.Errorf("%s: got %v", location, err)
		return
	}
	t.Log(err)
	for _, want := range wants {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", location, err, want)
		}
	}
}

func write(t *testing.T, store storeurl.Store) {
	t.Helper()
	testserver.Require(t, store.CompareAndSwap(t.Context(), "key", nil, []byte("value")))
}

func reads(t *testing.T, store storeurl.Store, want string) {
	t.Helper()
	if got, err := store.Get(t.Context(), "key"); err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func execSQL(t *testing.T, driver, source string, statements ...string) {
	t.Helper()
	db := testkit.Must(sql.Open(driver, source))
	defer db.Close()
	for _, statement := range statements {
		testkit.Must(db.ExecContext(t.Context(), statement))
	}
}

func port(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

// secured starts a server that wants TLS, a client certificate and a password.
// It returns the address for that, and the path to use in a URL.
func secured(t *testing.T, kind testserver.Kind, c certificates) (server *testserver.Server, addr, path string) {
	addr = testserver.FreeAddr()
	switch kind {
	case testserver.Postgres:
		hba := c.write(t, "hba", []byte("host all postgres 127.0.0.1/32 trust\nhostssl all me 127.0.0.1/32 scram-sha-256 clientcert=verify-full\n"))
		server = testserver.For(t, kind, "--ssl=on", "--ssl_ca_file="+c.ca, "--ssl_cert_file="+c.cert, "--ssl_key_file="+c.key, "--hba_file="+hba)
		execSQL(t, "pgx", server.URL(), "CREATE USER me PASSWORD '"+password+"'", "GRANT CREATE ON SCHEMA public TO me")
		return server, server.Addr, "/postgres"
	case testserver.MySQL:
		server = testserver.For(t, kind, "--ssl-ca="+c.ca, "--ssl-cert="+c.cert, "--ssl-key="+c.key, "--skip-name-resolve")
		execSQL(t, "mysql", "root@tcp("+server.Addr+")/", "GRANT ALL ON test.* TO me@'127.0.0.1' IDENTIFIED BY '"+password+"' REQUIRE X509")
		return server, server.Addr, "/test"
	case testserver.Redis:
		return testserver.For(t, kind, "--tls-port", port(addr), "--tls-ca-cert-file", c.ca, "--tls-cert-file", c.cert, "--tls-key-file", c.key,
			"--requirepass", "other", "--user", "me", "on", ">"+password, "~*", "+@all"), addr, "/3"
	case testserver.Etcd:
		plain := testserver.FreeAddr()
		server = testserver.For(t, kind, "--listen-client-urls", "http://"+plain+",https://"+addr, "--advertise-client-urls", "https://"+addr,
			"--trusted-ca-file", c.ca, "--cert-file", c.cert, "--key-file", c.key, "--bcrypt-cost", "4", "--auth-token-ttl", "1")
		admin := testkit.Must(clientv3.New(clientv3.Config{Endpoints: []string{plain}, Logger: zap.NewNop()}))
		defer admin.Close()
		ctx := t.Context()
		testkit.Must(admin.UserAdd(ctx, "root", "other"))
		testkit.Must(admin.UserGrantRole(ctx, "root", "root"))
		testkit.Must(admin.UserAdd(ctx, "me", password))
		testkit.Must(admin.RoleAdd(ctx, "ids"))
		testkit.Must(admin.RoleGrantPermission(ctx, "ids", "\x00", "\x00", clientv3.PermissionType(clientv3.PermReadWrite)))
		testkit.Must(admin.UserGrantRole(ctx, "me", "ids"))
		testkit.Must(admin.AuthEnable(ctx))
		return server, addr, ""
	default:
		return testserver.For(t, kind, "secureClientPort="+port(addr), "secureClientPortAddress=127.0.0.1",
			"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
			"ssl.keyStore.location="+c.both, "ssl.trustStore.location="+c.ca), addr, ""
	}
}

func TestServers(t *testing.T) {
	const (
		outage = 3 * time.Second
		// No client pauses for more than a second between attempts. The other
		// second is for connecting and logging in.
		reconnectWithin = 2 * time.Second
	)
	for _, kind := range testserver.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			c := makeCertificates(t)
			server, addr, path := secured(t, kind, c)
			at := func(login, addr, query string) string {
				return fmt.Sprintf("%s://%s@%s%s?%s", kind, login, addr, path, query)
			}
			trusted := "tls_ca=" + c.ca + c.client()

			if store, err := OpenExisting(t.Context(), at(login, addr, trusted)); err == nil {
				store.Close()
				if kind == testserver.Postgres || kind == testserver.MySQL {
					t.Error("OpenExisting made a table")
				}
			} else if !errors.Is(err, storeurl.ErrMissing) {
				t.Fatal(err)
			}
			store := opens(t, at(login, addr, trusted))
			write(t, store)
			if err := store.CompareAndSwap(t.Context(), "key", nil, []byte("second")); !errors.Is(err, firn.ErrConflict) {
				t.Errorf("second write: %v", err)
			}
			reads(t, opens(t, at(login, addr, "tls=skip-verify"+c.client())), "value")
			reads(t, opens(t, at(login, addr, trusted+"&prefix=other")), "")

			refused(t, at("me:SECRET", addr, trusted), addr)
			refused(t, at(login, addr, "tls_ca="+c.otherCA+c.client()), addr, "unknown authority")
			refused(t, at(login, addr, "tls=true"+c.client()), addr, "unknown authority")
			refused(t, at(login, "localhost:"+port(addr), trusted), "certificate", "localhost")
			refused(t, at(login, addr, "tls_ca="+c.ca), addr)
			refused(t, at(login, addr, "tls=false"), addr)
			if kind == testserver.Postgres {
				libpq := "sslcert=" + c.cert + "&sslkey=" + c.key + "&sslrootcert="
				reads(t, opens(t, at(login, addr, libpq+c.ca)), "value")
				refused(t, at(login, addr, libpq+c.otherCA), "unknown authority")
				refused(t, at(login, addr, "sslmode=require"), "unknown authority")
			}

			server.Kill()
			refused(t, at(login, addr, trusted), addr, "refused")
			get := func() error {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				_, err := store.Get(ctx, "key")
				return err
			}
			for start := time.Now(); time.Since(start) < outage; time.Sleep(10 * time.Millisecond) {
				if err := get(); err == nil || !strings.Contains(err.Error(), addr) {
					t.Fatalf("while the server is down: %v", err)
				}
			}
			testserver.Require(t, server.Restart())
			// A server has returned when it serves a new client. The time that
			// it takes to warm up, long for a JVM, is not the client's.
			restarted := time.Now()
			readsSoon(t, at(login, addr, trusted))
			back := time.Now()
			testkit.Eventually(t, get)
			took := time.Since(back)
			t.Logf("served a new client after %v, and the old one %v later", back.Sub(restarted), took)
			if took > reconnectWithin {
				t.Errorf("reconnecting took more than %v", reconnectWithin)
			}
			reads(t, store, "value")

			if err := store.Close(); err != nil || get() == nil {
				t.Errorf("Close returned %v, or left the store usable", err)
			}
		})
	}
}

func TestEtcdTokenExpires(t *testing.T) {
	t.Parallel()
	c := makeCertificates(t)
	_, addr, _ := secured(t, testserver.Etcd, c)
	store := opens(t, "etcd://"+login+"@"+addr+"?tls_ca="+c.ca+c.client())
	time.Sleep(2500 * time.Millisecond) // The server looks for expired tokens once a second.
	write(t, store)
}

func TestSilentServer(t *testing.T) {
	t.Parallel()
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0")) // The system accepts for it.
	defer listener.Close()
	var opening sync.WaitGroup
	for _, kind := range testserver.Kinds() {
		opening.Go(func() { refused(t, kind.URL(listener.Addr().String()), listener.Addr().String()) })
	}
	opening.Wait()
}
