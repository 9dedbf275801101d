// Package address reads a store's location, for package storeurl and its kinds.
// It imports no client, and no error repeats a password.
package address

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// An Address is a parsed URL:
//
//	scheme://[user[:password]@]host[:port][,host[:port]...][/path][?name=value&...]
//
// A password with an unescaped delimiter spills into the other parts. So the
// parser refuses whatever can be read in two ways, its errors quote no value,
// and a client's own parser only sees a URL that was rebuilt from the parts.
type Address struct {
	Scheme         string
	Kind           string // the name of the [Kind] that opens it
	User, Password string
	Hosts          []string // each with its port
	Path           string   // without the slash; or a SQLite file's
	Params         url.Values

	Prefix           string
	AssumeDurable    bool
	LosslessFailover bool

	syntax syntax
}

// String names the store without its credentials and parameters.
func (a Address) String() string {
	return strings.TrimSuffix(a.Scheme+"://"+strings.Join(a.Hosts, ",")+"/"+url.PathEscape(a.Path), "/")
}

var errEscape = errors.New("it has a character that must be escaped: in a user, password or value write " +
	"@ as %40, / as %2F, ? as %3F, # as %23, % as %25, & as %26, = as %3D and a space as %20")

// Parse reads a URL of any scheme that firn knows, linked or not.
func Parse(location string) (a Address, err error) {
	scheme, rest, _ := strings.Cut(location, "://")
	a.Scheme = strings.ToLower(scheme)
	var known bool
	if a.syntax, known = syntaxFor(a.Scheme); !known {
		return a, errors.New("its scheme is unknown: use postgres://, mysql://, redis://, etcd:// or zk://, or for SQLite a plain path")
	}
	a.Kind = a.syntax.kind
	if strings.Count(rest, "@") > 1 || strings.ContainsFunc(rest, func(r rune) bool { return r == '#' || r == ' ' || unicode.IsControl(r) }) {
		return a, errEscape
	}
	if credentials, after, found := strings.Cut(rest, "@"); found {
		if err := a.parseCredentials(credentials); err != nil {
			return a, err
		}
		rest = after
	}
	rest, query, _ := strings.Cut(rest, "?")
	hosts, path, _ := strings.Cut(rest, "/")
	if a.Path, err = url.PathUnescape(path); err != nil || strings.ContainsAny(path, "=:") {
		return a, errors.New("its path is not a database: parameters go after a ?, and credentials before the host")
	}
	if err := cmp.Or(a.parseHosts(hosts), a.parseQuery(query)); err != nil {
		return a, err
	}
	a.Prefix = a.Params.Get("prefix")
	if a.AssumeDurable, err = a.Flag("assume_durable"); err != nil {
		return a, err
	}
	a.LosslessFailover, err = a.Flag("lossless_failover")
	return a, err
}

func (a *Address) parseCredentials(text string) error {
	user, password, _ := strings.Cut(text, ":")
	var badUser, badPassword error
	a.User, badUser = url.PathUnescape(user)
	a.Password, badPassword = url.PathUnescape(password)
	if badUser != nil || badPassword != nil || strings.ContainsAny(text, "/?") {
		return errEscape
	}
	if strings.ContainsAny(a.User, ":=") { // Servers repeat the user in their errors.
		return errors.New("its user seems to include the password: write user:password, with a plain colon")
	}
	return nil
}

func (a *Address) parseHosts(text string) error {
	if text == "" {
		return errors.New("it has no host: name one, even if it is localhost")
	}
	form := regexp.MustCompile(`^(?:([\w.-]+)|\[(.+)\])(?::(\d+))?$`)
	for host := range strings.SplitSeq(text, ",") {
		parts := form.FindStringSubmatch(host)
		if parts == nil {
			return errHost
		}
		if ip, err := netip.ParseAddr(parts[2]); parts[2] != "" && (err != nil || ip.Zone() != "") {
			return errHost
		}
		port, err := strconv.ParseUint(cmp.Or(parts[3], a.syntax.port), 10, 16)
		if err != nil || port == 0 {
			return errHost
		}
		a.Hosts = append(a.Hosts, net.JoinHostPort(parts[1]+parts[2], strconv.FormatUint(port, 10)))
	}
	return nil
}

var errHost = errors.New("a host or port is not valid: write host, host:port or [IPv6]:port, with commas between several")

func (a *Address) parseQuery(query string) error {
	a.Params = url.Values{}
	known := append([]string{"prefix", "assume_durable", "tls", "tls_ca", "tls_cert", "tls_key"}, a.syntax.params...)
	if a.syntax.replicas {
		known = append(known, "lossless_failover")
	}
	afterPassword := false // then what follows may be the rest of it
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		name, text, hasValue := strings.Cut(pair, "=")
		if !slices.Contains(known, name) {
			subject := "a parameter"
			if hasValue && !afterPassword && regexp.MustCompile(`^[A-Za-z_-]+$`).MatchString(name) {
				subject = "parameter " + name
			}
			return fmt.Errorf("%s is unknown: %s:// takes %s", subject, a.Scheme, strings.Join(known, ", "))
		}
		secret := strings.HasSuffix(name, "password")
		afterPassword = afterPassword || secret
		value, err := url.PathUnescape(text) // A + stays a +, as in libpq.
		switch {
		case err != nil || !secret && strings.Contains(text, "="):
			return errEscape
		case value == "": // often an unset variable, which must not select the default
			return fmt.Errorf("parameter %s is empty: give it a value, or leave it out", name)
		case a.Params.Has(name):
			return fmt.Errorf("parameter %s is given twice: keep one", name)
		}
		a.Params.Set(name, value)
	}
	return nil
}

func (a Address) Flag(name string) (bool, error) {
	value, err := strconv.ParseBool(cmp.Or(a.Params.Get(name), "false"))
	if err != nil {
		return false, fmt.Errorf("parameter %s must be true or false", name)
	}
	return value, nil
}

// ClientParams returns the parameters that are the client's own.
func (a Address) ClientParams() url.Values {
	params := url.Values{}
	for _, name := range a.syntax.params {
		if a.Params.Has(name) {
			params.Set(name, a.Params.Get(name))
		}
	}
	return params
}

// Encode writes a space as %20, which every client's parser reads as one.
func Encode(params url.Values) string { return strings.ReplaceAll(params.Encode(), "+", "%20") }

// CheckKeyValue refuses what etcd and ZooKeeper clients would silently ignore.
func (a Address) CheckKeyValue() error {
	if a.Path != "" {
		return errors.New("the URL has a path: use prefix= to choose where the records go")
	}
	if (a.User == "") != (a.Password == "") {
		return errors.New("the URL has half of its credentials: write user:password@")
	}
	return nil
}
