//go:build unix

package server_test

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/anystore"
	"github.com/firnid/firn/internal/cli"
	"github.com/firnid/firn/internal/server"
	"github.com/firnid/firn/internal/testkit"
)

const anyPort = "127.0.0.1:0"

// TestMain puts this binary on the PATH as firn.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"firn": func() { os.Exit(cli.Main("")) }})
}

// command prepares a firn process with no FIRN_ variables but those of env. It
// does not outlive the test.
func command(t *testing.T, env []string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "firn", args...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FIRN_") })
	cmd.Env = slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, env)
	return cmd
}

// A process is a running "firn serve".
type process struct {
	t         *testing.T
	cmd       *exec.Cmd
	addresses map[server.Protocol]string
	ended     chan struct{}

	// These are set once it has ended.
	log string
	err error
}

// serve starts a server with every protocol on a free port, and waits until it listens.
func serve(t *testing.T, env []string, args ...string) *process {
	t.Helper()
	env = append([]string{"FIRN_HTTP=" + anyPort, "FIRN_REDIS=" + anyPort, "FIRN_GRPC=" + anyPort, "FIRN_LOG_FORMAT=json"}, env...)
	p := &process{t: t, cmd: command(t, env, append([]string{"serve"}, args...)...), addresses: map[server.Protocol]string{}, ended: make(chan struct{})}
	stderr, err := p.cmd.StderrPipe()
	testkit.Check(t, err)
	testkit.Check(t, p.cmd.Start())
	t.Cleanup(func() { <-p.ended })
	listening := make(chan struct{})
	go func() {
		defer close(p.ended)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			p.log += lines.Text() + "\n"
			var line struct {
				Msg, Address string
				Protocol     server.Protocol
			}
			if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
				t.Errorf("a line of the log is not JSON: %s", lines.Text())
			} else if line.Msg == "listening" {
				if p.addresses[line.Protocol] = line.Address; len(p.addresses) == len(server.Protocols()) {
					close(listening)
				}
			}
		}
		p.err = p.cmd.Wait()
	}()
	select {
	case <-listening:
	case <-p.ended:
		t.Fatalf("the server did not start: %v\n%s", p.err, p.log)
	}
	return p
}

func (p *process) signal(sig os.Signal) { testkit.Check(p.t, p.cmd.Process.Signal(sig)) }

// wait expects a clean end, and returns the log.
func (p *process) wait() string {
	p.t.Helper()
	if <-p.ended; p.err != nil {
		p.t.Errorf("the server ended with %v:\n%s", p.err, p.log)
	}
	return p.log
}

func openStore(t *testing.T, location string) firn.Store {
	t.Helper()
	store, err := anystore.Open(t.Context(), location)
	testkit.Check(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func writeFile(t *testing.T, path string, content []byte) string {
	t.Helper()
	testkit.Check(t, os.WriteFile(path, content, 0o600))
	return path
}

// A keyPair is a self-signed certificate for 127.0.0.1, and its key.
type keyPair struct {
	cert, key []byte // PEM
	roots     *x509.CertPool
}

func newKeyPair(t *testing.T) keyPair {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testkit.Check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	testkit.Check(t, err)
	pair := keyPair{
		cert:  pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		key:   pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
		roots: x509.NewCertPool(),
	}
	pair.roots.AppendCertsFromPEM(pair.cert)
	return pair
}

// flags writes the pair into dir, and returns the flags that name its files.
func (k keyPair) flags(t *testing.T, dir string) []string {
	return []string{"--tls-cert", writeFile(t, filepath.Join(dir, "cert.pem"), k.cert), "--tls-key", writeFile(t, filepath.Join(dir, "key.pem"), k.key)}
}
