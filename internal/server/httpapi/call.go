package httpapi

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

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
	w      http.ResponseWriter
	r      *http.Request
	conn   *conn
	params url.Values
	access *service.Access
}

// read takes in the whole request. Until its body has been read to the end,
// readTimeout runs on, and would cut off an answer that waits for the store.
func (c *call) read(rt *route) error {
	if c.r.ContentLength == 0 {
		return c.readParams(rt)
	}
	c.r.Body = http.MaxBytesReader(c.w, c.r.Body, maxBody)
	if err := c.readParams(rt); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, c.r.Body); err != nil {
		return c.badBody(err)
	}
	return nil
}

func (c *call) badBody(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return c.refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes: send only the parameters", maxBody)
	}
	return c.invalid("the body is not well formed, or did not arrive in time: put parameters in the query")
}

// readParams reads the query and any form in the body. firn's own routes refuse
// what they would ignore, so that a misspelt n does not pass for a batch of one.
func (c *call) readParams(rt *route) (err error) {
	if rt.public || rt.dialect == leaf {
		return nil
	}
	if c.r.URL.RawQuery != "" {
		if c.params, err = url.ParseQuery(c.r.URL.RawQuery); err != nil {
			return c.invalid("the query is not well formed: join name=value pairs with &, and escape %% and ;")
		}
	}
	if c.r.ContentLength != 0 {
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
	switch kind, _, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")); {
	case d == native && c.r.Method != http.MethodPost:
		return c.invalid("%s takes no body: put parameters in the query", c.r.Method)
	case kind == "application/x-www-form-urlencoded":
		err = c.r.ParseForm()
	case kind == "multipart/form-data":
		err = c.r.ParseMultipartForm(maxBody)
	case d == native:
		if _, err := io.ReadFull(c.r.Body, make([]byte, 1)); err != io.EOF {
			return c.refuse(http.StatusUnsupportedMediaType, "the body is not a form: send no body, and put parameters in the query")
		}
	}
	if err != nil {
		return c.badBody(err)
	}
	if c.params == nil {
		c.params = url.Values{}
	}
	for name, values := range c.r.PostForm {
		c.params[name] = append(c.params[name], values...)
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
	for _, line := range c.r.Header["Accept"] {
		if line == "*/*" {
			continue
		}
		for entry := range strings.SplitSeq(line, ",") {
			kind, params, _ := mime.ParseMediaType(entry)
			quality, err := strconv.ParseFloat(params["q"], 64)
			if err != nil {
				quality = 1
			}
			if (kind == jsonType || kind == textType) && quality > bestQuality {
				best, bestQuality = kind, quality
			}
		}
	}
	return best == jsonType
}

// send answers with a whole body. A failed write is the client's loss, and
// leaves nobody to tell.
func (c call) send(contentType string, body []byte) error {
	c.w.Header()["Content-Type"] = []string{contentType}
	_, _ = c.w.Write(body)
	return nil
}

func sendJSON[T any](c call, status int, contentType string, value T) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", contentType)
	c.w.Header().Set("X-Content-Type-Options", "nosniff")
	c.w.WriteHeader(status)
	_, _ = c.w.Write(append(body, '\n'))
	return nil
}
