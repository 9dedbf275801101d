package httpapi

import (
	"errors"
	"net/http"

	"github.com/firnid/firn/internal/server/service"
)

// A statusError states its own status code and kind.
type statusError struct {
	status int
	kind   service.Kind
	error
}

func (c call) invalid(format string, args ...any) error {
	return c.svc.Refuse(service.Invalid, format, args...)
}

// refuse is invalid, with a more exact status than 400.
func (c call) refuse(status int, format string, args ...any) error {
	return statusError{status, service.Invalid, c.invalid(format, args...)}
}

func classify(err error) (status int, kind service.Kind) {
	if e, ok := errors.AsType[statusError](err); ok {
		return e.status, e.kind
	}
	switch kind = service.KindOf(err); kind {
	case service.Invalid:
		return http.StatusBadRequest, kind
	case service.Unauthenticated:
		return http.StatusUnauthorized, kind
	case service.Forbidden:
		return http.StatusForbidden, kind
	case service.NotFound:
		return http.StatusNotFound, kind
	case service.Exhausted, service.Rewound:
		return http.StatusConflict, kind
	case service.Retired:
		return http.StatusGone, kind
	case service.Busy, service.Unavailable, service.Moved:
		return http.StatusServiceUnavailable, kind
	}
	return http.StatusInternalServerError, kind
}

// A problem is an error as RFC 9457 has it. With no type, its title is the status's name.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// failPlainly refuses what is not HTTP, and so has no dialect, and ends the connection.
func (c call) failPlainly(status int, cause string) {
	c.r.SetStatusCode(status)
	c.r.SetConnectionClose()
	_ = c.send(textType, []byte(cause+"\n"))
}

// fail answers with an error, as the callers of a dialect expect it.
func (c call) fail(d dialect, err error) {
	status, kind := classify(err)
	if d.isTinyID() {
		c.failAsTinyID(d, status, err)
		return
	}
	switch status {
	case http.StatusUnauthorized:
		c.r.Response.Header.Add("Www-Authenticate", `Bearer realm="firn"`)
		c.r.Response.Header.Add("Www-Authenticate", `Basic realm="firn"`)
	case http.StatusServiceUnavailable:
		c.setHeader("Retry-After", "1")
	}
	if d == leaf {
		c.failAsLeaf(status, err)
		return
	}
	_ = sendJSON(c, status, "application/problem+json", problem{http.StatusText(status), status, kind.String(), err.Error()})
}
