//go:build unix

package server_test

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want %q", err, text)
	}
}

func newStore(t *testing.T) (location string, env []string) {
	location = filepath.Join(t.TempDir(), "ids.db")
	return location, []string{"FIRN_STORE=" + location}
}

func TestDefaultStart(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	env := []string{"HOME=" + home, "XDG_STATE_HOME="}
	p, anyone := serve(t, env), caller{}
	wantError(t, anyone.once(p, server.HTTP, "invoices"), "404")
	testkit.Check(t, command(t, env, "create", "invoices", "--counter").Run())
	for _, protocol := range server.Protocols() {
		testkit.Check(t, errors.Join(anyone.once(p, protocol, "snowflake"), anyone.once(p, protocol, "invoices")))
	}
	if metrics, err := anyone.get(p, "/metrics"); !strings.Contains(metrics, `firn_issued_total{space="invoices"} 3`) {
		t.Errorf("metrics: %v\n%s", err, metrics)
	}
	p.signal(os.Interrupt)
	if log := p.wait(); !strings.Contains(log, `"store":"`+home) || !strings.Contains(log, `"drain":"0s"`) {
		t.Errorf("log:\n%s", log)
	}
	if out, err := command(t, env, "next", "invoices").Output(); string(out) != "4\n" {
		t.Errorf("after the server, the counter gives %q, %v", out, err)
	}
}

func TestSettingsTakeEffect(t *testing.T) {
	t.Parallel()
	location, env := newStore(t)
	store := openStore(t, location)
	testkit.Check(t, firn.CreateCounter(t.Context(), store, "large", firn.CounterSpec{Start: 1 << 60, Max: 1 << 61}))
	env = append(env, "FIRN_MAX_SPACES=2", "FIRN_MAX_CONNECTIONS=1", "FIRN_ALLOW_LARGE_INTEGERS=true", "FIRN_LEAF_SPACE=js53")
	p, anyone := serve(t, env, "--max-connections", "77", "--idle-timeout", "1s"), caller{}

	leaf, err := anyone.get(p, "/api/snowflake/get/any")
	testkit.Check(t, err)
	if id := firn.MustParseID(leaf); id > firn.MaxID53 {
		t.Errorf("Leaf's route gave %d, which is not of js53", id)
	}
	conn := anyone.redis(p.addresses[server.Redis])
	defer conn.Close()
	if n, err := conn.Incr(t.Context(), "large").Result(); n != 1<<60 {
		t.Errorf("INCR = %d, %v", n, err)
	}
	wantError(t, anyone.once(p, server.GRPC, "snowflake"), "limit of 2 open spaces")
	// Once the Redis client is dropped for its silence, only the scraper is left.
	testkit.Eventually(t, func() error {
		metrics, err := anyone.get(p, "/metrics")
		if !strings.Contains(metrics, "\nfirn_max_connections 77\n") || !strings.Contains(metrics, "\nfirn_connections 1\n") {
			return errors.Join(err, errors.New(metrics))
		}
		return nil
	})
}

func TestBusyPort(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", anyPort)
	testkit.Check(t, err)
	defer taken.Close()
	location, env := newStore(t)
	out, err := command(t, env, "serve", "--http", anyPort, "--redis", taken.Addr().String()).CombinedOutput()
	wantError(t, err, "exit status 1")
	if want := fmt.Sprintf("firn: cannot listen on %s: address already in use: give --redis another address, or off\n", taken.Addr()); string(out) != want {
		t.Errorf("got %q, want %q", out, want)
	}
	if _, err := os.Stat(location); err == nil {
		t.Error("the refused start left a store")
	}
}

func TestSignalWhileTheStoreIsSilent(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", anyPort)
	testkit.Check(t, err)
	defer silent.Close()
	cmd := command(t, nil, "serve", "--http", anyPort, "--store", testserver.Postgres.URL(silent.Addr().String()))
	testkit.Check(t, cmd.Start())
	conn, err := silent.Accept()
	testkit.Check(t, err)
	defer conn.Close()
	testkit.Check(t, cmd.Process.Signal(syscall.SIGTERM))
	testkit.Check(t, cmd.Wait())
}

func TestTokensOverTLS(t *testing.T) {
	t.Parallel()
	const full, limited, wrong, password = "hush-full-0123456789", "hush-limited-0123456", "hush-wrong-012345678", "hush-store"
	redis := testserver.For(t, testserver.Redis)
	admin := caller{}.redis(redis.Addr)
	defer admin.Close()
	testkit.Check(t, admin.ConfigSet(t.Context(), "requirepass", password).Err())
	dir, pair := t.TempDir(), newKeyPair(t)
	tokens := writeFile(t, filepath.Join(dir, "tokens"), []byte(full+"\n"+limited+" js53\n"))
	p := serve(t, []string{"FIRN_STORE=redis://:" + password + "@" + redis.Addr}, append(pair.flags(t, dir), "--token-file", tokens)...)

	as := func(token string) caller { return caller{token, pair.roots} }
	for _, protocol := range server.Protocols() {
		testkit.Check(t, as(full).once(p, protocol, "snowflake"))
		testkit.Check(t, as(limited).once(p, protocol, "js53"))
		wantError(t, as(limited).once(p, protocol, "snowflake"), "does not cover")
		wantError(t, as(wrong).once(p, protocol, "js53"), "token")
		wantError(t, as("").once(p, protocol, "js53"), "token")
		wantError(t, caller{token: full}.once(p, protocol, "js53"), "")
	}
	for token, status := range map[string]string{"": "401", limited: "403"} {
		_, err := as(token).get(p, "/metrics")
		wantError(t, err, status)
	}
	for path, token := range map[string]string{"/metrics": full, "/readyz": "", "/tinyid/id/nextId?bizType=none&token=" + wrong: ""} {
		_, err := as(token).get(p, path)
		testkit.Check(t, err)
	}

	// With the store gone, its errors are logged too, and the stop is still clean.
	redis.Kill()
	p.signal(syscall.SIGTERM)
	if log := p.wait(); strings.Contains(log, "hush") || !strings.Contains(log, redis.Addr) {
		t.Errorf("want the store's failure, and no secret:\n%s", log)
	}
}

func TestRenewedCertificate(t *testing.T) {
	t.Parallel()
	_, env := newStore(t)
	dir, old, renewed := t.TempDir(), newKeyPair(t), newKeyPair(t)
	p := serve(t, env, old.flags(t, dir)...)
	trusting := func(roots *x509.CertPool) (err error) {
		for _, protocol := range server.Protocols() {
			err = errors.Join(err, caller{roots: roots}.once(p, protocol, "snowflake"))
		}
		return err
	}
	writeFile(t, filepath.Join(dir, "cert.pem"), renewed.cert)
	for range 2 {
		time.Sleep(1100 * time.Millisecond)
		testkit.Check(t, trusting(old.roots))
	}
	writeFile(t, filepath.Join(dir, "key.pem"), renewed.key)
	time.Sleep(1100 * time.Millisecond)
	testkit.Check(t, trusting(renewed.roots))
	p.signal(syscall.SIGTERM)
	if log := p.wait(); strings.Count(log, "cannot load the renewed") != 1 || strings.Count(log, "certificate loaded") != 2 {
		t.Errorf("log:\n%s", log)
	}
}
