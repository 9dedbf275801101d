package httpapi

import (
	_ "embed"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/firnid/firn/internal/server/httpapi/page"
	"github.com/firnid/firn/internal/server/service"
)

//go:embed openapi.json
var openAPI string

// A route is a path, and how to answer it.
type route struct {
	pattern string
	methods []string // none: any
	// params are the parameters that it takes. Any other is refused.
	params []string
	// A public route reveals nothing. It needs no token, and any page may ask for it.
	public  bool
	dialect dialect
	serve   func(call) error
}

// A dialect is whose conventions a route follows.
type dialect int

const (
	native dialect = iota
	leaf
	tinyID
	tinyIDSimple
)

func (d dialect) isTinyID() bool { return d == tinyID || d == tinyIDSimple }

func (s *Server) routes() []route {
	read, draw := []string{http.MethodGet, http.MethodHead}, []string{http.MethodGet, http.MethodHead, http.MethodPost}
	return []route{
		{pattern: nextPattern, methods: draw, params: []string{"n", "format"}, serve: call.next},
		{pattern: "/v1/uuid", methods: draw, params: []string{"n", "version"}, serve: call.uuids},
		{pattern: "/v1/decode/{id}", methods: read, params: []string{"space", "layout", "format"}, serve: call.decode},
		{pattern: "/v1/status", methods: read, params: []string{"after"}, serve: call.status},
		{pattern: "/v1/status/{space}", methods: read, serve: call.spaceStatus},
		{pattern: "/metrics", methods: read, serve: call.metrics},
		{pattern: "/openapi.json", methods: read, public: true, serve: call.openAPI},
		{pattern: "/healthz", methods: read, public: true, serve: call.health},
		{pattern: "/readyz", methods: read, public: true, serve: call.ready},
		{pattern: "/api/segment/get/{key}", dialect: leaf, serve: call.leafSegment},
		{pattern: "/api/snowflake/get/{key}", dialect: leaf, serve: call.leafSnowflake},
		{pattern: "/tinyid/id/nextId", dialect: tinyID, serve: call.tinyIDs},
		{pattern: "/tinyid/id/nextIdSimple", dialect: tinyIDSimple, serve: call.tinyIDsSimple},
		{pattern: "/tinyid/id/nextSegmentId", dialect: tinyID, serve: call.tinySegment},
		{pattern: "/tinyid/id/nextSegmentIdSimple", dialect: tinyIDSimple, serve: call.tinySegmentSimple},
	}
}

// pageRoutes are the status page's, which are no part of the API.
func pageRoutes() []route {
	read, statusPage := []string{http.MethodGet, http.MethodHead}, page.Handler()
	show := func(c call) error {
		statusPage.ServeHTTP(c.w, c.r)
		return nil
	}
	return []route{
		{pattern: "/{$}", methods: read, public: true, serve: show},
		{pattern: "/assets/{name}", methods: read, public: true, serve: show},
	}
}

func (s *Server) handler() http.Handler {
	mux, noStore := http.NewServeMux(), []string{"no-store"}
	var next http.HandlerFunc
	for _, rt := range append(slices.Concat(s.routes(), pageRoutes()), route{pattern: "/", public: true, serve: call.notFound}) {
		answer := func(w http.ResponseWriter, r *http.Request) {
			w.Header()["Cache-Control"] = noStore
			c := call{Server: s, w: w, r: r, conn: connOf(r)}
			err := c.admit(&rt)
			if err == nil {
				err = rt.serve(c)
			}
			if err != nil && !errors.Is(err, errNoDraw) {
				c.fail(rt.dialect, err)
			}
		}
		if mux.HandleFunc(rt.pattern, answer); rt.dialect != native {
			mux.HandleFunc(rt.pattern+"/{$}", answer) // Spring overlooks a final slash
		} else if rt.pattern == nextPattern {
			next = answer
		}
	}
	// The busiest route skips the mux, which takes longer than drawing an ID.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, ok := strings.CutPrefix(r.URL.Path, nextPrefix); ok && name != "" {
			next(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
}

// admit applies the checks that come before a route's own, and fills in the
// call's parameters and access.
func (c *call) admit(rt *route) (err error) {
	if c.conn.refusal != nil {
		// A probe still gets its answer, or a full server would be restarted.
		if c.w.Header().Set("Connection", "close"); !rt.public {
			return c.conn.refusal
		}
	}
	if rt.methods != nil && !slices.Contains(rt.methods, c.r.Method) {
		allowed := strings.Join(rt.methods, ", ")
		c.w.Header().Set("Allow", allowed)
		return c.refuse(http.StatusMethodNotAllowed, "%s does not take the method %.20q: use %s", rt.pattern, c.r.Method, allowed)
	}
	if err := c.read(rt); err != nil || rt.public {
		return err
	}
	c.access, err = c.authenticate(rt.dialect)
	return err
}

func (c call) notFound() error {
	return c.svc.Refuse(service.NotFound, "no route has the path %.200q: IDs are at /v1/next/SPACE, such as /v1/next/snowflake, and /openapi.json lists the rest", c.r.URL.Path)
}

func (c call) openAPI() error { return c.send(jsonType, []byte(openAPI)) }

func (c call) health() error { return c.send(textType, []byte("ok\n")) }

func (c call) ready() error {
	if err := c.svc.Ready(c.r.Context()); err != nil {
		return statusError{http.StatusServiceUnavailable, service.Unavailable, err}
	}
	return c.health()
}

func (c call) metrics() error {
	switch {
	case c.opts.Metrics == nil:
		return c.notFound()
	case !c.access.Unlimited():
		return c.svc.Refuse(service.Forbidden, "metrics cover every space, and the token does not: use one without a list of spaces")
	}
	c.opts.Metrics.ServeHTTP(c.w, c.r)
	return nil
}
