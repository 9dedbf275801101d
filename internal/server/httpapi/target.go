package httpapi

import (
	"net/http"
	"net/url"
	"path"
	"strings"
)

// A target is what a request's first line asks for. Requests share it, so it never changes.
//
// net/url reads it, since fasthttp overlooks bad escapes, and resolves %2F and
// %2E%2E, by which a path could pass a proxy's rules as another.
type target struct {
	text     string
	url      *url.URL
	route    *route
	value    string // of the pattern's wildcard
	query    url.Values
	badQuery bool
}

// targetOf returns what text asks for, or nil if it is no URL.
func (c *conn) targetOf(text []byte) *target {
	if c.target != nil && c.target.text == string(text) {
		return c.target
	}
	t := c.server.parseTarget(string(text))
	if len(text) <= maxKept {
		c.target = t
	}
	return t
}

func (s *Server) parseTarget(text string) *target {
	u, err := url.ParseRequestURI(text)
	if err != nil {
		return nil
	}
	t := &target{text: text, url: u}
	if u.RawQuery != "" {
		t.query, err = url.ParseQuery(u.RawQuery)
		t.badQuery = err != nil
	}
	escaped := u.EscapedPath()
	if escaped != "*" && tidy(escaped) != escaped {
		t.route = &route{public: true, serve: call.redirect}
		return t
	}
	for i := range s.table {
		if value, ok := s.table[i].match(u.Path, escaped); ok {
			t.route, t.value = &s.table[i], value
			return t
		}
	}
	t.route = &route{public: true, serve: call.notFound}
	return t
}

// match reports whether a path is the route's, and what stands for the wildcard
// that its pattern may end in.
func (rt *route) match(plain, escaped string) (value string, ok bool) {
	if rt.dialect != native && strings.HasSuffix(escaped, "/") { // Spring overlooks a final slash
		plain, escaped = plain[:len(plain)-1], escaped[:len(escaped)-1]
	}
	prefix, _, wild := strings.Cut(rt.pattern, "{")
	value, ok = strings.CutPrefix(plain, prefix)
	if rt.slashes {
		return value, ok && value != "" && strings.HasPrefix(escaped, prefix)
	}
	return value, ok && wild == (value != "") && strings.Count(escaped, "/") == strings.Count(prefix, "/")
}

// tidy returns a path without empty segments, . and .., but with any final slash.
func tidy(escaped string) string {
	if !strings.HasPrefix(escaped, "/") {
		escaped = "/" + escaped
	}
	clean := path.Clean(escaped)
	if clean != "/" && strings.HasSuffix(escaped, "/") {
		return clean + "/"
	}
	return clean
}

// redirect serves, for one, a client that joins a base URL's slash to a route's.
func (c call) redirect() error {
	location := tidy(c.url.EscapedPath())
	if c.url.RawQuery != "" {
		location += "?" + c.url.RawQuery
	}
	c.setHeader("Location", location)
	c.r.SetStatusCode(http.StatusTemporaryRedirect)
	return nil
}
