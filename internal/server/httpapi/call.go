package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
)

const (
	textType = "text/plain"
	jsonType = "application/json"
)

// A call is one request. A method that answers it returns an error only if it
// has written nothing.
type call struct {
	*Server
	*target
	r      *fasthttp.RequestCtx
	conn   *conn
	params url.Values
	access *service.Access
}

func (c call) ctx() context.Context { return &c.conn.caller }

func (c call) method() string {
	switch string(c.r.Method()) { // the usual ones need no copy
	case http.MethodGet:
		return http.MethodGet
	case http.MethodPost:
		return http.MethodPost
	}
	return string(c.r.Method())
}

// header returns a request header's first value, which is good until the call ends.
func (c call) header(name string) []byte { return c.r.Request.Header.Peek(name) }

func (c call) setHeader(name, value string) { c.r.Response.Header.Set(name, value) }

// wantsClose reports whether Connection lists "close". fasthttp knows it only alone and in lower case.
func (c call) wantsClose() bool {
	for option := range bytes.SplitSeq(c.header("Connection"), []byte(",")) {
		if bytes.EqualFold(bytes.TrimSpace(option), []byte("close")) {
			return true
		}
	}
	return false
}

// readParams reads the query and any form in the body. firn's own routes refuse
// what they would ignore, so that a misspelt n does not pass for a batch of one.
func (c *call) readParams(rt *route) error {
	if rt.public || rt.dialect == leaf || rt.dialect == store {
		return nil
	}
	if c.badQuery {
		return c.invalid("the query is not well formed: join name=value pairs with &, and escape %% and ;")
	}
	if c.params = c.query; len(c.r.PostBody()) > 0 {
		if err := c.readForm(rt.dialect); err != nil {
			return err
		}
	}
	if rt.dialect != native {
		return nil
	}
	for name, values := range c.params {
		switch {
		case rt.params == nil:
			return c.invalid("%s takes no parameters: drop them", rt.pattern)
		case !slices.Contains(rt.params, name):
			// The name is not quoted, since it may be a misplaced token.
			return c.invalid("a parameter is unknown: %s takes only %s, in the query or a form", rt.pattern, strings.Join(rt.params, ", "))
		case len(values) > 1 || values[0] == "":
			return c.invalid("parameter %s needs exactly one value", name)
		}
	}
	return nil
}

// readForm adds the body's parameters after the query's.
func (c *call) readForm(d dialect) (err error) {
	var form url.Values
	switch kind, options, _ := mime.ParseMediaType(string(c.header("Content-Type"))); {
	case d == native && !c.r.IsPost():
		return c.invalid("%.20s takes no body: put parameters in the query", c.method())
	case kind == "application/x-www-form-urlencoded":
		form, err = url.ParseQuery(string(c.r.PostBody()))
	case kind == "multipart/form-data":
		var parts *multipart.Form // all in memory, as the body is no larger
		if parts, err = multipart.NewReader(bytes.NewReader(c.r.PostBody()), options["boundary"]).ReadForm(maxBody); err == nil {
			form = parts.Value
		}
	case d == native:
		return c.refuse(http.StatusUnsupportedMediaType, "the body is not a form: send no body, and put parameters in the query")
	}
	if err != nil {
		return c.invalid("the body is not well formed: put parameters in the query")
	}
	c.params = url.Values{}
	maps.Copy(c.params, c.query)
	for name, values := range form {
		c.params[name] = slices.Concat(c.query[name], values)
	}
	return nil
}

// count returns the parameter n, or 1.
func (c call) count() (int64, error) {
	text := c.params.Get("n")
	if text == "" {
		return 1, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 || n > service.MaxBatch {
		return 0, c.invalid("n is %.40q: ask for 1 to %d IDs", text, service.MaxBatch)
	}
	return n, nil
}

// form returns the text form that the parameter format names, or decimal.
func (c call) form() (firn.Form, error) {
	name := c.params.Get("format")
	if name == "" {
		return firn.Decimal, nil
	}
	form, err := firn.ParseForm(name)
	if err != nil && strings.EqualFold(name, "json") {
		return 0, c.invalid("%w, and for JSON send the header Accept: %s", err, jsonType)
	} else if err != nil {
		return 0, c.invalid("%w", err)
	}
	return form, nil
}

// wantsJSON reports whether Accept names JSON above plain text, or before it as
// its equal. A wildcard alone gets text.
func (c call) wantsJSON() bool {
	best, bestQuality := "", 0.0
	for _, line := range c.r.Request.Header.PeekAll("Accept") {
		for entry := range bytes.SplitSeq(line, []byte(",")) {
			if kind, quality := accepted(entry); kind != "" && quality > bestQuality {
				best, bestQuality = kind, quality
			}
		}
	}
	return best == jsonType
}

// accepted returns which of JSON and plain text an entry of Accept names, if either, and its quality.
func accepted(entry []byte) (kind string, quality float64) {
	name, _, hasOptions := bytes.Cut(entry, []byte(";"))
	for _, known := range [...]string{jsonType, textType} {
		if bytes.EqualFold(bytes.TrimSpace(name), []byte(known)) {
			kind = known
		}
	}
	if kind != "" && hasOptions {
		_, options, _ := mime.ParseMediaType(string(entry))
		if quality, err := strconv.ParseFloat(options["q"], 64); err == nil {
			return kind, quality
		}
	}
	return kind, 1
}

// send answers with a whole body, which must not change afterwards.
func (c call) send(contentType string, body []byte) error {
	c.r.SetContentType(contentType)
	c.r.Response.SetBodyRaw(body)
	return nil
}

func sendJSON[T any](c call, status int, contentType string, value T) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	c.setHeader("X-Content-Type-Options", "nosniff")
	c.r.SetStatusCode(status)
	return c.send(contentType, append(body, '\n'))
}
