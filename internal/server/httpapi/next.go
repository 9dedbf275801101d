package httpapi

import (
	"errors"
	"net/http"
	"strings"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/idtext"
	"github.com/firnid/firn/internal/server/service"
)

const (
	nextPrefix  = "/v1/next/"
	nextPattern = nextPrefix + "{space}"
)

// errNoDraw ends a request with success and no body, at the point where GET would draw.
var errNoDraw = errors.New("the method draws nothing")

// open returns a space to draw from. For HEAD and OPTIONS it only checks that
// there is one, since even opening reserves.
func (c call) open(name string) (*service.OpenSpace, error) {
	if c.r.Method != http.MethodHead && c.r.Method != http.MethodOptions {
		return c.svc.Space(c.r.Context(), c.access, name)
	}
	if _, err := c.svc.Lookup(c.r.Context(), c.access, name); err != nil {
		return nil, err
	}
	return nil, errNoDraw
}

func (c call) next() error {
	n, err := c.count()
	if err != nil {
		return err
	}
	form, err := c.form()
	if err != nil {
		return err
	}
	space, err := c.open(strings.TrimPrefix(c.r.URL.Path, nextPrefix))
	if err != nil {
		return err
	}
	return c.draw(space, n, form, c.listShape(form == firn.Decimal && space.FitsJS()))
}

// draw answers with n new IDs.
func (c call) draw(space *service.OpenSpace, n int64, form firn.Form, sh shape) error {
	batch, err := space.Draw(c.r.Context(), n)
	if err != nil {
		return err
	}
	defer batch.Release()
	c.sendList(sh, len(batch.IDs), idtext.MaxSize, func(dst []byte, from, to int) []byte {
		return idtext.Append(dst, batch.IDs[from:to], form, sh.frame)
	})
	return nil
}
