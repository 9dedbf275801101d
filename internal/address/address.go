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
	Socket         string   // a Unix socket to use in place of the one host; for PostgreSQL, its directory
	Path           string   // without the slash; or a SQLite file's
	Params         url.Values

	Prefix           string
	AssumeDurable    bool
	LosslessFailover bool

	syntax syntax
}

// String names the store without its credentials and settings.
func (a Address) String() string {
	name := strings.TrimSuffix(a.Scheme+"://"+strings.Join(a.Hosts, ",")+"/"+url.PathEscape(a.Path), "/")
	if a.Socket != "" {
		name += "?" + a.syntax.socket + "=" + strings.ReplaceAll(url.PathEscape(a.Socket), "%2F", "/")
	}
	return name
}

var errEscape = errors.New("it has a character that must be escaped: in a user, password or value write " +
	"@ as %40, / as %2F, ? as %3F, # as %23, % as %25, & as %26, = as %3D and a space as %20")

// Parse reads a URL of any scheme that firn knows, linked or not.
func Parse(location string) (a Address, err error) {
	scheme, rest, _ := strings.Cut(location, "://")
	a.Scheme = strings.ToLower(scheme)
	var known bool
	if a.syntax, known = syntaxFor(a.Scheme); !known {
		return a, errScheme(a.Scheme)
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
	badQuery := a.parseQuery(query)
	if a.Socket = a.Params.Get(a.syntax.socket); hosts == "" && badQuery != nil {
		return a, badQuery // It may have kept a socket from being read.
	}
	if hosts == "" && a.Socket != "" {
		hosts = "localhost:" + cmp.Or(a.Params.Get("port"), a.syntax.port)
		a.Params.Del("port")
	}
	if err := cmp.Or(a.parseHosts(hosts), badQuery, a.checkSocket(), a.parseLogin(), a.checkSchema()); err != nil {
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
	if a.Kind == "firn" && user != "" {
		return errors.New("it has a user, and a token takes none: write firn://:TOKEN@host, with a colon before the token and any / in it as %2F")
	}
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

// parseLogin takes the credentials that an SQL server's URL may have as parameters.
func (a *Address) parseLogin() error {
	for name, value := range map[string]*string{"user": &a.User, "password": &a.Password} {
		if a.Params.Has(name) && slices.Contains(a.syntax.settings, name) {
			if *value != "" {
				return fmt.Errorf("the %s is given twice: keep one", name)
			}
			*value = a.Params.Get(name)
		}
	}
	return nil
}

func (a Address) checkSocket() error {
	switch {
	case a.Params.Has("port"):
		return errors.New("parameter port is for a socket with no host: write host:port after the //")
	case a.Socket == "":
		return nil
	case !strings.HasPrefix(a.Socket, "/") || strings.Contains(a.Socket, ","):
		return fmt.Errorf("parameter %s must be the full path of one Unix socket: a host's name goes after the //", a.syntax.socket)
	case len(a.Hosts) != 1 || !strings.HasPrefix(a.Hosts[0], "localhost:"):
		return errors.New("it names both a host and a Unix socket: drop one")
	}
	return nil
}

// checkSchema refuses to ignore a schema in which the records would not be. It
// is not adopted either: services that differ only in it must not get two stores unawares.
func (a Address) checkSchema() error {
	schema, prefix := a.Params.Get("schema"), cmp.Or(a.Params.Get("prefix"), "firn")
	if used, _, named := strings.Cut(prefix, "."); schema == "" || named && schema == used || !named && schema == "public" {
		return nil
	}
	if a.Params.Has("prefix") {
		return errors.New("the prefix chooses the schema, and names another: drop the parameter for the schema, or put that before the prefix, as in prefix=SCHEMA.firn")
	}
	if a.Params.Has("password") { // The value may be the rest of it.
		schema = "SCHEMA"
	}
	return fmt.Errorf("the prefix chooses the schema, which is public by default: drop the parameter for the schema, "+
		"or to keep the records there replace it with prefix=%s.firn", schema)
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

var errHost = errors.New("a host or port is not valid: write host, host:port or [IPv6]:port, with commas between several; a Unix socket goes in a parameter")

func (a *Address) parseQuery(query string) error {
	a.Params = url.Values{}
	known := slices.Concat(a.syntax.settings, []string{"tls", "tls_ca", "tls_cert", "tls_key"}, a.syntax.params)
	accepted := slices.Concat(known, a.syntax.ignored, foreignTLSParams())
	afterPassword := false // then what follows may be the rest of it
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		given, text, hasValue := strings.Cut(pair, "=")
		name := ownName(given)
		if a.Kind == "firn" && slices.Contains([]string{"prefix", "assume_durable", "lossless_failover"}, name) {
			return fmt.Errorf("parameter %s belongs in the URL of the server's own store: drop it here", name)
		}
		if !slices.Contains(accepted, name) {
			subject := "a parameter"
			if hasValue && !afterPassword && regexp.MustCompile(`^[A-Za-z_-]+$`).MatchString(name) {
				subject = "parameter " + given
			}
			return fmt.Errorf("%s is unknown: correct it, or drop it if it is meant for another client: %s:// takes %s", subject, a.Scheme, strings.Join(known, ", "))
		}
		secret := strings.HasSuffix(name, "password")
		afterPassword = afterPassword || secret
		value, err := url.PathUnescape(text) // A + stays a +, as in libpq.
		switch {
		case err != nil || !secret && strings.Contains(text, "="):
			return errEscape
		case value == "": // often an unset variable, which must not select the default
			return fmt.Errorf("parameter %s is empty: give it a value, or leave it out", given)
		case a.Params.Has(name):
			return fmt.Errorf("parameter %s is given twice: keep one", name)
		case name == "gssencmode" && value != "disable" && value != "prefer":
			return errors.New("firn cannot encrypt with GSSAPI: replace gssencmode with tls=true")
		}
		a.Params.Set(name, value)
	}
	return nil
}

// Flag reads a parameter that is true or false, and false if it is absent.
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
