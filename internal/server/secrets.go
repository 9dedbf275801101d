package server

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/firnid/firn/internal/server/service"
)

// LoadTLS has the server present the certificate in two PEM files, and follow its renewals.
func (c *Config) LoadTLS(certFile, keyFile string, log *slog.Logger) error {
	var current atomic.Pointer[tls.Certificate]
	r := &reloader{subject: "certificate", files: []secretFile{{"--tls-cert", certFile}, {"--tls-key", keyFile}}, log: log}
	r.apply = func(contents []string) error {
		pair, err := tls.X509KeyPair([]byte(contents[0]), []byte(contents[1]))
		if err == nil {
			current.Store(&pair)
			log.Info("certificate loaded", "expires", pair.Leaf.NotAfter)
		}
		return err
	}
	if err := r.load(r.read()); err != nil {
		return fmt.Errorf("cannot load the certificate: %w: give --tls-cert and --tls-key the paths of PEM files that belong together", err)
	}
	c.TLS = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return current.Load(), nil }}
	c.reloaders = append(c.reloaders, r)
	return nil
}

// LoadTokens has the server take its tokens from a file, and follow its changes.
func (c *Config) LoadTokens(path string, log *slog.Logger) error {
	current := new(service.Tokens)
	r := &reloader{subject: "token file", files: []secretFile{{"--token-file", path}}, log: log}
	r.apply = func(contents []string) error {
		text, _, err := transform.String(unicode.BOMOverride(transform.Nop), contents[0])
		if err == nil {
			err = current.Replace(text)
		}
		if err != nil {
			return fmt.Errorf("--token-file: %w", err)
		}
		log.Info("tokens loaded", "count", current.Len())
		return nil
	}
	first := r.read()
	if first.err != nil {
		return fmt.Errorf("%w: give a file's path there, or the tokens themselves in FIRN_TOKENS", first.err)
	}
	c.Service.Tokens, c.reloaders = current, append(c.reloaders, r)
	return r.load(first)
}
