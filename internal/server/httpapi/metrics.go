package httpapi

import (
	"bytes"
	"net/http"

	"github.com/firnid/firn/internal/server/service"
)

// metrics asks Prometheus's handler, which chooses a format and a compression.
func (c call) metrics() error {
	switch {
	case c.opts.Metrics == nil:
		return c.notFound()
	case !c.access.Unlimited():
		return c.svc.Refuse(service.Forbidden, "metrics cover every space, and the token does not: use one without a list of spaces")
	}
	request := &http.Request{Method: http.MethodGet, URL: c.url, Header: http.Header{}}
	for name, value := range c.r.Request.Header.All() {
		request.Header.Add(string(name), string(value))
	}
	answer := recording{header: http.Header{}, status: http.StatusOK}
	c.opts.Metrics.ServeHTTP(&answer, request)
	for name := range answer.header {
		c.setHeader(name, answer.header.Get(name))
	}
	c.r.SetStatusCode(answer.status)
	c.r.Response.SetBodyRaw(answer.Bytes())
	return nil
}

// A recording is an [http.ResponseWriter] that keeps what it is given.
type recording struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recording) Header() http.Header    { return r.header }
func (r *recording) WriteHeader(status int) { r.status = status }
