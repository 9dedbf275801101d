package anystore

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/firnid/firn/internal/address"
	"github.com/firnid/firn/storeurl"
)

// configure does all that opening a URL does before it connects.
func configure(location string) (address.Address, error) {
	a, err := address.Parse(location)
	if err != nil {
		return a, err
	}
	_, err = a.Configure(kinds())
	return a, err
}

func TestParse(t *testing.T) {
	for location, want := range map[string]string{
		"postgres://me:p%40%2F+:x@a,b:6/ids?prefix=x":  "postgres://a:5432,b:6/ids me p@/+:x x false",
		"PostgreSQL://[::1]/my%20db?password=a=b&":     "postgresql://[::1]:5432/my%20db  a=b  false",
		"mariadb://root@db_1/ids?assume_durable=true":  "mariadb://db_1:3306/ids root   true",
		"firn://:to=ken@a,b:1/":                        "firn://a:7451,b:1  to=ken  false",
		"valkey://:pw@a/2":                             "valkey://a:6379/2  pw  false",
		"etcd://a,[::1]:1/?prefix=a/b":                 "etcd://a:2379,[::1]:1   a/b false",
		"zk://a.example?assume_durable=false&tls=true": "zk://a.example:2181    false",
	} {
		a, err := configure(location)
		if got := fmt.Sprint(a, " ", a.User, " ", a.Password, " ", a.Prefix, " ", a.AssumeDurable); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", location, got, err, want)
		}
	}
}

func TestRefusedURLs(t *testing.T) {
	for location, want := range map[string]string{
		"sqlite://ids.db":                              "scheme is unknown",
		"me:SECRET://@h":                               "scheme is unknown",
		"postgres:///ids":                              "no host",
		"redis://":                                     "no host",
		"redis://:SECRET@":                             "no host",
		"redis://:6379":                                "host or port",
		"redis://:SECRET":                              "host or port",
		"etcd://a,,b":                                  "host or port",
		"etcd://a:0":                                   "host or port",
		"etcd://a:65536":                               "host or port",
		"zk://::1":                                     "host or port",
		"mysql://me:SECRET@tcp(h:3306)/ids":            "host or port",
		"mysql://me:SECRET@SECRET@h/ids":               "must be escaped",
		"mysql://me:1/SECRET@h/ids":                    "must be escaped",
		"mysql://me:1?SECRET@h/ids":                    "must be escaped",
		"mysql://me:1#SECRET@h/ids":                    "must be escaped",
		"mysql://me:%SECRET@h/ids":                     "must be escaped",
		"mysql://me:SECRET@h/ids\n":                    "must be escaped",
		"mysql://me%3ASECRET@h/ids":                    "plain colon",
		"postgres://h/ids?password=a@SECRET":           "must be escaped",
		"postgres://h/ids?password=a&SECRET=b":         "a parameter is unknown",
		"postgres://h/ids?prefix=a?password=SECRET":    "must be escaped",
		"postgres://h/ids;password=SECRET":             "not a database",
		"postgres://me:SECRET@h/ids?password=SECRET":   "given twice",
		"postgres://me:SECRET@h/ids?sslmode=on":        "sslmode has a value",
		"postgres://me:SECRET@h":                       "no database",
		"postgres://h/ids?host=other":                  "one Unix socket",
		"postgres:///ids?host=/a,b":                    "one Unix socket",
		"postgres://h/ids?host=/tmp":                   "both a host and a Unix socket",
		"postgres://h/ids?port=1":                      "write host:port",
		"postgres://h/ids?gssencmode=require":          "tls=true",
		"postgres://h/ids?schema=public&prefix=a.firn": "names another",
		"postgres://h/ids?password=a&schema=SECRET":    "prefix=SCHEMA.firn",
		"postgres://h/ids?sslrootcert=a&tls_ca=b":      "keep one",
		"postgres://h/ids?sslmode=disable&tls_ca=b":    "contradicts",
		"postgres://h/ids?sslmode=require&tls=verify-ca&sslrootcert=system": "add tls_ca",
		"mysql://h/ids?ssl-mode=PREFERRED":                                  "replace it with tls=true",
		"mysql://h/ids?sslmode=prefer":                                      "replace it with tls=true",
		"mysql://h/ids?useSSL=false&ssl-mode=REQUIRED":                      "contradicts",
		"mysql://me:SECRET@h/ids?user=me":                                   "given twice",
		"redis+sentinel://a":                                                "scheme is unknown",
		"firn://SECRET@a":                                                   "colon before the token",
		"firn://me:SECRET@a":                                                "colon before the token",
		"firn://:SECRET@a/ids":                                              "has a path",
		"firn://:SECRET@a?prefix=b":                                         "server's own store",
		"firn://:SECRET@a?assume_durable=true":                              "server's own store",
		"firn://:SECRET@a?lossless_failover=true":                           "server's own store",
		"postgres://a,b/ids?target_session_attrs=any":                       "only the primary",
		"postgres://h/ids?tls=true&sslmode=disable":                         "contradicts",
		"postgres://h/ids?sslmode=prefer&sslrootcert=ca":                    "can ignore",
		"mysql://h":                                  "no database",
		"mysql://a,b/ids":                            "one host",
		"mysql://h/ids?strict=true":                  "strict is unknown",
		"mysql://h/ids?timeout=soon":                 "soon",
		"mysql://h/ids?allowCleartextPasswords=true": "add tls=true",
		"redis://a,b":                                "master_name for Sentinel or cluster=true",
		"redis://a?cluster=true&master_name=m":       "exclude each other",
		"redis://a/1?cluster=true":                   "only database 0",
		"redis://a/1?db=2":                           "given twice",
		"redis://a/ids":                              "database number",
		"redis://SECRET@a":                           "no password",
		"redis://a?password=SECRET":                  "before the host",
		"redis://a?max_retries=3":                    "max_retries is unknown",
		"rediss://a?tls=false":                       "contradicts",
		"etcd://a?prefx=b":                           "prefx is unknown",
		"etcd://a?prefix=":                           "is empty",
		"etcd://a?prefix=a&prefix=b":                 "given twice",
		"etcd://a?assume_durable=yes":                "true or false",
		"etcd://a?tls=preferred":                     "true, false, verify-ca or skip-verify",
		"etcd://a?tls=skip-verify&tls_ca=ca":         "would ignore",
		"etcd://a?tls_key=key":                       "both tls_cert and tls_key",
		"etcd://a?tls_ca=absent.pem":                 "absent.pem",
		"etcd://a?tls_ca=name.go":                    "holds no certificate",
		"etcd://SECRET@a":                            "half of its credentials",
		"zk://a/chroot":                              "use prefix=",
	} {
		if _, err := configure(location); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v, want %q and no password", location, err, want)
		}
	}
}

func TestTLSInOtherWords(t *testing.T) {
	for query, want := range map[string]string{
		"ssl-mode=DISABLED": "false", "useSSL=false": "false", "ssl-mode=REQUIRED": "true", "ssl-ca=ca": "true", "ssl-mode=VERIFY_CA&ssl-ca=ca": "verify-ca",
		"ssl=true&sslaccept=accept_invalid_certs": "skip-verify", "sslMode=VERIFY_IDENTITY&sslaccept=accept_invalid_certs": "true",
		"tls=true&sslaccept=accept_invalid_certs": "true", "charset=utf8": "",
	} {
		a, err := address.Parse("mysql://h/ids?" + query)
		if got, bad := a.TLSMode(); err != nil || bad != nil || got != want {
			t.Errorf("%s: got %q, %v, %v; want %q", query, got, err, bad, want)
		}
	}
}

func TestConnectionStringsDoNotBecomeFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, location := range []string{
		"me:SECRET@tcp(h:3306)/ids", "tcp(h)/ids", "host=h password=SECRET", "Server=h;Pwd=SECRET", "localhost:6379", "localhost",
		"10.0.0.1/ids", "redis:/x", "redis//h", "//me:SECRET@h/ids", "me@h/ids", "file:ids.db", ":memory:", "$STORE", "~/ids.db", " ",
	} {
		for _, open := range []func(context.Context, string) (storeurl.Store, error){Open, OpenExisting} {
			if _, err := open(t.Context(), location); err == nil || strings.Contains(err.Error(), "SECRET") {
				t.Errorf("%q: got %v", location, err)
			}
		}
	}
	if files, err := os.ReadDir("."); err != nil || len(files) > 0 {
		t.Errorf("left behind %v, %v", files, err)
	}
	for _, path := range []string{"ids.db", "data/ids.db", "./a=b.db", "../me@corp/ids.db", t.TempDir() + "/me@corp/ids.db"} {
		if err := address.CheckPath(path); err != nil {
			t.Errorf("%q: %v", path, err)
		}
	}
}

// FuzzPassword surrounds a marker with any text, and puts that where passwords go.
func FuzzPassword(f *testing.F) {
	for _, seed := range []string{"", "@", "/", "1/", "1?", "#", "%", "%40", ":", "&", "=", "://", "@h/", "?prefix=", ","} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		const marker = "SECRET"
		password := before + marker + after
		locations := []string{"postgres://h/ids?password=" + strings.ReplaceAll(password, "&", "%26"), "me:" + password + "@tcp(h)/ids", "host=h password=" + password}
		for _, form := range []string{"postgres://me:%s@h/ids", "mysql://me:%s@h/ids", "redis://:%s@h", "firn://:%s@h", "etcd://me:%s@a,b", "zk://me:%s@h?prefix=a"} {
			locations = append(locations, fmt.Sprintf(form, password))
			escaped := strings.ReplaceAll(url.QueryEscape(password), "+", "%20")
			if a, err := configure(fmt.Sprintf(form, escaped)); err != nil && !strings.Contains(password, "\x00") || a.Password != password {
				t.Errorf("%s with %q: read %q, %v", form, escaped, a.Password, err)
			}
		}
		for _, location := range locations {
			a, err := configure(location)
			shown := fmt.Sprint(err)
			if !strings.Contains(location, "://") {
				if err = address.CheckPath(location); err == nil {
					t.Errorf("%q would become a file", location)
				}
				shown = fmt.Sprint(err)
			} else if _, err := address.Parse(location); err == nil {
				shown += a.String() + a.User + a.Prefix
			}
			if strings.Contains(shown, marker) {
				t.Errorf("%q shows its password: %s", location, shown)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("postgres://me:pw@a:1,[::1]/ids?sslmode=disable&prefix=a")
	f.Add("postgres:///ids?host=/cloudsql/p:r:i&port=1&ssl=true&schema=public")
	f.Add("redis://a,b/1?master_name=m&password=%20")
	f.Fuzz(func(t *testing.T, location string) {
		a, err := address.Parse(location)
		if err != nil {
			return
		}
		if again, err := address.Parse(a.String()); err == nil && (again.String() != a.String() || again.Password != "") {
			t.Errorf("%q is named %s, which reads as %s", location, a, again)
		}
	})
}
