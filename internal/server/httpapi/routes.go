package httpapi

import (
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/firnid/firn/internal/server/httpapi/page"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/storewire"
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
	public bool
	// slashes says that its wildcard takes the whole rest of the path, as a pattern's text can have them.
	slashes bool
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
	store // as native, but the body is its own
)

func (d dialect) isTinyID() bool { return d == tinyID || d == tinyIDSimple }

func (s *Server) routes() []route {
	read, draw := []string{http.MethodGet, http.MethodHead}, []string{http.MethodGet, http.MethodHead, http.MethodPost}
	return []route{
		{pattern: "/v1/next/{space}", methods: draw, params: []string{"n", "format", "key"}, serve: call.next},
		{pattern: "/v1/uuid", methods: draw, params: []string{"n", "version"}, serve: call.uuids},
		{pattern: "/v1/decode/{id}", methods: read, params: []string{"space", "layout", "format"}, slashes: true, serve: call.decode},
		{pattern: "/v1/status", methods: read, params: []string{"prefix", "after"}, serve: call.status},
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

// otherRoutes are no part of the API: the status page's, the store's, and the ping that some proxies send.
func otherRoutes() []route {
	read := []string{http.MethodGet, http.MethodHead}
	return []route{
		{pattern: "/", methods: read, public: true, serve: call.page},
		{pattern: "/assets/{name}", methods: read, public: true, serve: call.page},
		{pattern: storewire.Path + "{method}", methods: []string{http.MethodPost}, dialect: store, serve: call.store},
		{pattern: "*", methods: []string{http.MethodOptions}, public: true, serve: func(call) error { return nil }},
	}
}

func (s *Server) newCall(r *fasthttp.RequestCtx) call {
	conn := r.Conn().(*conn)
	c := call{Server: s, r: r, conn: conn, target: conn.targetOf(r.Request.Header.RequestURI())}
	c.setHeader("Cache-Control", "no-store")
	return c
}

// answer serves a request that has arrived whole.
func (s *Server) answer(r *fasthttp.RequestCtx) {
	c := s.newCall(r)
	defer c.conn.survivePanic()
	if c.target == nil {
		c.failPlainly(http.StatusBadRequest, "the path is not well formed: start it with /, and write % as %25")
		return
	}
	c.conn.caller.begin()
	defer c.conn.caller.end()
	err := c.admit(c.route)
	if err == nil {
		err = c.route.serve(c)
	}
	if err != nil && !errors.Is(err, errNoDraw) {
		c.fail(c.route.dialect, err)
	}
	if s.stopping.Err() != nil || c.wantsClose() || c.conn.place.Surplus() {
		r.SetConnectionClose()
	}
}

// answerUnreadable refuses a request that fasthttp gave up on, which then closes
// the connection. It never repeats err, which may quote a token.
func (s *Server) answerUnreadable(r *fasthttp.RequestCtx, err error) {
	c := s.newCall(r)
	c.conn.unread = true
	_, longHeader := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	switch {
	case errors.Is(err, fasthttp.ErrBodyTooLarge) && c.target != nil:
		// Of a chunked request fasthttp has dropped the path by now, so it gets firn's own dialect.
		c.fail(c.route.dialect, c.refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes: send only the parameters", maxBody))
	case longHeader:
		c.failPlainly(http.StatusRequestHeaderFieldsTooLarge, fmt.Sprintf("the request's line and headers are over the limit of %d bytes: send fewer", maxHeader))
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.failPlainly(http.StatusRequestTimeout, "the request did not arrive in time: send it again, with CR LF after each line of its header")
	default:
		c.failPlainly(http.StatusBadRequest, "the request is not well-formed HTTP/1.1: check its first line, its Host header and its body's length")
	}
}

// admit applies the checks that come before a route's own, and fills in the
// call's parameters and access.
func (c *call) admit(rt *route) (err error) {
	if rt.methods != nil && !slices.Contains(rt.methods, c.method()) {
		allowed := strings.Join(rt.methods, ", ")
		c.setHeader("Allow", allowed)
		return c.refuse(http.StatusMethodNotAllowed, "%s does not take the method %.20q: use %s", rt.pattern, c.method(), allowed)
	}
	if err := c.readParams(rt); err != nil || rt.public {
		return err
	}
	if c.access, err = c.authenticate(rt.dialect); err != nil {
		return err
	}
	// A probe has its answer even beyond the limit, or a full server would be restarted.
	return c.conn.place.Admit(c.access)
}

func (c call) notFound() error {
	return c.svc.Refuse(service.NotFound, "no route has the path %.200q: IDs are at /v1/next/SPACE, such as /v1/next/snowflake, and /openapi.json lists the rest", c.url.Path)
}

func (c call) openAPI() error { return c.send(jsonType, []byte(openAPI)) }

func (c call) health() error { return c.send(textType, []byte("ok\n")) }

func (c call) ready() error {
	if err := c.svc.Ready(c.ctx()); err != nil {
		return statusError{http.StatusServiceUnavailable, service.Unavailable, err}
	}
	return c.health()
}

func (c call) page() error {
	file, ok := page.Find(c.value)
	if !ok {
		return c.notFound()
	}
	c.setHeader("Content-Security-Policy", page.Policy)
	c.setHeader("X-Content-Type-Options", "nosniff")
	c.setHeader("Referrer-Policy", "same-origin")
	return c.send(file.Type, file.Content)
}
