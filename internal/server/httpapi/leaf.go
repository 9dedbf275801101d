package httpapi

import (
	"net/http"
	"strings"
	"time"

	"github.com/firnid/firn/internal/idtext"
)

// leafSegment refuses a key that can mean two counters. Leaf's Spring 4.3 takes
// what follows the last dot for a file's extension, unless the path ends in a
// slash, while a build on a later Spring keeps it. A wrong guess repeats numbers.
func (c call) leafSegment() error {
	key := c.value
	if dot := strings.LastIndexByte(key, '.'); dot > 0 && !strings.HasSuffix(c.url.Path, "/") {
		return c.invalid("Leaf cuts the key %.140q at its last dot, unless your build differs, and the wrong counter would repeat numbers: "+
			"ask for %.140q if that row of leaf_alloc served this caller, or end the path with a slash to use the whole key", key, key[:dot])
	}
	return c.leafID(key)
}

// leafSnowflake ignores the key, as Leaf does: its callers may count on IDs being
// unique across keys.
func (c call) leafSnowflake() error {
	if c.opts.LeafSpace == "" {
		return c.invalid("this route is off until the server has --leaf-space, since a default space could pick the worker of a running Leaf and repeat its IDs: " +
			`run "firn create leaf --layout snowflake --workers A-B" with workers that Leaf does not use, and serve with --leaf-space leaf`)
	}
	return c.leafID(c.opts.LeafSpace)
}

// leafID answers with a bare decimal, since callers pass the body to Long.parseLong.
func (c call) leafID(name string) error {
	space, err := c.openForIntegers(name)
	if err != nil {
		return err
	}
	return c.drawIntegers(space, 1, shape{contentType: textType, frame: idtext.Line})
}

// A springError is the error body of Spring Boot, on which Leaf and TinyID run.
type springError struct {
	Timestamp int64  `json:"timestamp"`
	Status    int    `json:"status"`
	Error     string `json:"error"`
	Message   string `json:"message"`
	Path      string `json:"path"`
}

func (c call) failAsSpring(status int, err error) {
	_ = sendJSON(c, status, jsonType, springError{time.Now().UnixMilli(), status, http.StatusText(status), err.Error(), c.url.Path})
}

// failAsLeaf gives every failure that Leaf can have its status, 500. Leaf lets
// anyone in, so a refusal to do that keeps its own.
func (c call) failAsLeaf(status int, err error) {
	if status != http.StatusUnauthorized && status != http.StatusForbidden {
		status = http.StatusInternalServerError
	}
	c.failAsSpring(status, err)
}
