package address

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// foreignTLSParams are the parameters with which other clients ask for TLS.
func foreignTLSParams() []string {
	return []string{"sslmode", "ssl-mode", "ssl_mode", "sslMode", "sslaccept", "useSSL", "ssl", "ssl_cert_reqs"}
}

// foreignTLSMode puts their values in firn's words. Where another client would
// only encrypt, as with "require", firn verifies too, unless the value says not to.
func foreignTLSMode(value string) (mode string, known bool) {
	switch strings.ReplaceAll(strings.ToLower(value), "_", "-") {
	case "false", "0", "disable", "disabled":
		return "false", true
	case "true", "1", "require", "required", "cert-required":
		return "true", true
	case "accept-invalid-certs", "no-verify", `{"rejectunauthorized":false}`:
		return "skip-verify", true
	case "verify-ca":
		return "verify-ca", true
	case "verify-full", "verify-identity", "strict", `{"rejectunauthorized":true}`:
		return "verify-full", true
	}
	return "", false
}

// askedTLSMode returns the parameter tls, or else the most exacting of other clients' words for it.
func (a Address) askedTLSMode() (string, error) {
	mode := a.Params.Get("tls")
	if !slices.Contains([]string{"", "true", "false", "verify-ca", "skip-verify"}, mode) {
		return "", errors.New("parameter tls must be true, false, verify-ca or skip-verify")
	}
	rank := func(mode string) int {
		return slices.Index([]string{"", "false", "true", "skip-verify", "verify-ca", "verify-full"}, mode)
	}
	for _, name := range foreignTLSParams() {
		value := a.Params.Get(name)
		if value == "" || a.Kind == "postgres" && name == "sslmode" && (value == "prefer" || value == "allow") {
			continue
		}
		switch theirs, known := foreignTLSMode(value); {
		case !known:
			return "", fmt.Errorf("parameter %s has a value that firn does not take: replace it with tls=true, or tls=false for no encryption", name)
		case mode != "" && (mode == "false") != (theirs == "false"):
			return "", fmt.Errorf("parameter %s contradicts another about whether to use TLS: drop one", name)
		case !a.Params.Has("tls") && rank(theirs) > rank(mode):
			mode = theirs
		}
	}
	if mode == "verify-full" {
		mode = "true"
	}
	return mode, nil
}

// TLSMode returns "true", "verify-ca", "skip-verify", "false", or "" if the URL
// does not say. Naming a certificate, or the scheme rediss, asks for TLS.
func (a Address) TLSMode() (string, error) {
	mode, err := a.askedTLSMode()
	implied := a.Scheme == "rediss" || a.Scheme == "valkeys" || a.Params.Has("tls_ca") || a.Params.Has("tls_cert")
	switch {
	case err != nil:
		return "", err
	case a.Params.Has("tls_cert") != a.Params.Has("tls_key"):
		return "", errors.New("a client certificate needs both tls_cert and tls_key")
	case mode == "false" && implied:
		return "", errors.New("turning TLS off contradicts the rest of the URL, which asks for it: drop one")
	case mode == "skip-verify" && a.Params.Has("tls_ca"):
		return "", errors.New("not verifying the server would ignore tls_ca: drop one")
	// libpq's own word for it finds a CA in the environment too.
	case mode == "verify-ca" && !a.namesCA() && (a.Kind != "postgres" || a.Params.Get("sslmode") != mode):
		return "", errors.New("checking the CA alone needs the server's own CA, since a public one signs for anybody: " + addCA)
	case mode == "" && implied:
		return "true", nil
	}
	return mode, nil
}

const addCA = "add tls_ca=FILE, with the CA's PEM file"

func (a Address) namesCA() bool {
	return a.Params.Has("tls_ca") || a.Params.Has("sslrootcert") && a.Params.Get("sslrootcert") != "system"
}

// CertificateAdvice returns the way out if err refuses the server's certificate,
// or else "". It goes by the text, which is all that gRPC keeps.
func (a Address) CertificateAdvice(err error) string {
	text := err.Error()
	if !strings.Contains(text, "failed to verify certificate") && !strings.Contains(text, "unknown authority") || strings.Contains(text, "has expired") {
		return ""
	}
	set := "add tls="
	if a.Params.Has("tls") {
		set = "change to tls="
	}
	var steps []string
	if !a.namesCA() {
		steps = append(steps, addCA)
	}
	// The name is checked first, so a CA that is missing too has not shown yet.
	if regexp.MustCompile(`x509: (cannot validate certificate for|certificate (is valid for|is not valid for|relies on legacy))`).MatchString(text) {
		steps = append(steps, "use a host name that the certificate has or, to check the CA alone, "+set+"verify-ca")
	}
	switch {
	case steps == nil:
		return "the CA in the URL did not sign the server's certificate: name the file of the one that did"
	case !a.namesCA():
		return strings.Join(steps, ", and ") + "; or if there is no such file, " + set + "skip-verify, which only encrypts"
	}
	return steps[0]
}

// TLSConfig returns nil for no TLS. It sets no server name, so that each host
// is verified under its own.
func (a Address) TLSConfig() (*tls.Config, error) {
	mode, err := a.TLSMode()
	if err != nil || mode == "" || mode == "false" {
		return nil, err
	}
	config := &tls.Config{InsecureSkipVerify: mode != "true"}
	if file := a.Params.Get("tls_ca"); file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("tls_ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls_ca: %s holds no certificate: give a PEM file", file)
		}
	}
	if mode == "verify-ca" {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, config.RootCAs) }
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

// verifyChain checks all that crypto/tls would, but the name. A client's handshake
// fails earlier if the chain is empty.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}
