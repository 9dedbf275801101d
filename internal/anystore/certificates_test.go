package anystore

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// certificates are PEM files: a CA, what it signed for a server or client on
// 127.0.0.1 (apart, and in one file), and an unrelated CA.
type certificates struct{ dir, ca, cert, key, both, otherCA string }

func (c certificates) client() string { return "&tls_cert=" + c.cert + "&tls_key=" + c.key }

// write makes a file that the servers' own user can read.
func (c certificates) write(t *testing.T, name string, data []byte) string {
	path := filepath.Join(c.dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	testserver.Require(t, testserver.HandOver(path))
	return path
}

func makeCertificates(t *testing.T) certificates {
	c := certificates{dir: testkit.Must(os.MkdirTemp("", "firn-tls"))}
	t.Cleanup(func() { os.RemoveAll(c.dir) })
	testserver.Require(t, testserver.HandOver(c.dir))
	issue := func(name string, parent *x509.Certificate, signer *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey, []byte) {
		key := testkit.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
		cert := &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
			IsCA: parent == nil, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		}
		if parent == nil {
			parent, signer = cert, key
		}
		der := testkit.Must(x509.CreateCertificate(rand.Reader, cert, parent, key.Public(), signer))
		return cert, key, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	}
	ca, caKey, caPEM := issue("ca", nil, nil)
	_, _, otherPEM := issue("other", nil, nil)
	_, key, certPEM := issue("me", ca, caKey)
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testkit.Must(x509.MarshalPKCS8PrivateKey(key))})
	c.ca, c.otherCA = c.write(t, "ca.pem", caPEM), c.write(t, "other.pem", otherPEM)
	c.cert, c.key = c.write(t, "cert.pem", certPEM), c.write(t, "key.pem", keyPEM)
	c.both = c.write(t, "both.pem", append(keyPEM, certPEM...))
	return c
}
