package address

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// TLSMode returns "true", "skip-verify", "false", or "" if the URL does not
// say. Naming a certificate, or the scheme rediss, asks for TLS.
func (a Address) TLSMode() (string, error) {
	mode := a.Params.Get("tls")
	implied := a.Scheme == "rediss" || a.Scheme == "valkeys" || a.Params.Has("tls_ca") || a.Params.Has("tls_cert")
	switch {
	case a.Params.Has("tls_cert") != a.Params.Has("tls_key"):
		return "", errors.New("a client certificate needs both tls_cert and tls_key")
	case mode != "" && mode != "true" && mode != "false" && mode != "skip-verify":
		return "", errors.New("parameter tls must be true, false or skip-verify")
	case mode == "false" && implied:
		return "", errors.New("tls=false contradicts the rest of the URL, which asks for TLS: drop one")
	case mode == "skip-verify" && a.Params.Has("tls_ca"):
		return "", errors.New("tls=skip-verify would ignore tls_ca: drop one")
	case mode == "" && implied:
		return "true", nil
	}
	return mode, nil
}

// TLSConfig returns nil for no TLS. It sets no server name, so that each host
// is verified under its own.
func (a Address) TLSConfig() (*tls.Config, error) {
	mode, err := a.TLSMode()
	if err != nil || mode == "" || mode == "false" {
		return nil, err
	}
	config := &tls.Config{InsecureSkipVerify: mode == "skip-verify"}
	if file := a.Params.Get("tls_ca"); file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("tls_ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls_ca: %s holds no certificate: give a PEM file", file)
		}
	}
	if a.Params.Has("tls_cert") {
		// Read at each handshake, since certificates are renewed under running processes.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(a.Params.Get("tls_cert"), a.Params.Get("tls_key"))
			if err != nil {
				return nil, fmt.Errorf("tls_cert and tls_key: %w", err)
			}
			return &pair, nil
		}
		if _, err := config.GetClientCertificate(nil); err != nil {
			return nil, err
		}
	}
	return config, nil
}
