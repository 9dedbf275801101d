package httpapi

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/firnid/firn/internal/server/service"
)

// authenticate returns what the caller may use. A browser lends its place on
// the network, and a Basic password that it remembers, to any page. So only a
// token that the caller must have known excuses a request from the checks on pages.
func (c call) authenticate(d dialect) (*service.Access, error) {
	token, remembered := c.token(d)
	host := c.host()
	open := c.svc.Config().Tokens == nil
	if open && c.conn.loopback && !isLoopbackName(host) {
		return nil, c.svc.Refuse(service.Forbidden, "a server without tokens answers only to localhost and loopback addresses, not to %.100q: use one of those, also as a proxy's Host header, or give the server tokens", host)
	}
	if (open || remembered) && c.fromAnotherSite(host) {
		return nil, c.svc.Refuse(service.Forbidden, "the request comes from a web page of another site, or is a browser's prefetch: ask from a program, such as that site's own server")
	}
	return c.svc.Authenticate(token)
}

// token returns the caller's token, and whether a browser may have added it unasked.
func (c call) token(d dialect) (token string, remembered bool) {
	if d.isTinyID() && c.params.Get("token") != "" {
		return c.params.Get("token"), false
	}
	authorization := c.conn.authorization.copyOf(c.header("Authorization"))
	if token, ok := service.BearerToken(authorization); ok || authorization == "" {
		return token, false
	}
	basic := http.Request{Header: http.Header{"Authorization": {authorization}}}
	if user, password, ok := basic.BasicAuth(); ok {
		return cmp.Or(password, user), true
	}
	return "", false
}

// host returns the host that the request names, as it was sent. fasthttp's own
// would drop all before an @.
func (c call) host() string {
	return cmp.Or(c.url.Host, c.conn.host.copyOf(c.r.Request.Header.Host()))
}

// isLoopbackName reports whether a Host header is one that no site's DNS can
// stand behind, and for which browsers send Sec-Fetch-Site. They do not for
// 0.0.0.0 or ::ffff:127.0.0.1, although both reach this machine.
func isLoopbackName(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if host == "127.0.0.1" || host == "" || strings.EqualFold(host, "localhost") {
		return true
	}
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() && !addr.Is4In6()
}

// fromAnotherSite reports whether a browser made the request for a page that is
// not this server's. Unlike [http.CrossOriginProtection] it judges GET too, which draws.
func (c call) fromAnotherSite(host string) bool {
	if len(c.header("Sec-Purpose")) > 0 { // a prefetch has the site "none", whichever page asked for it
		return true
	}
	if site := c.header("Sec-Fetch-Site"); len(site) > 0 {
		return string(site) != "same-origin" && string(site) != "none"
	}
	source := cmp.Or(string(c.header("Origin")), string(c.header("Referer")))
	if source == "" {
		return false
	}
	page, err := url.Parse(source)
	return err != nil || page.Host == "" || !strings.EqualFold(page.Host, host)
}
