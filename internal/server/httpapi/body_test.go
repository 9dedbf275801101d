package httpapi

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firnid/firn/internal/testkit"
)

// The time limit on a request's arrival must not run on while its answer waits
// for the store, whether or not the route has a use for the body.
func TestARequestWithABodyOutlastsASilentStore(t *testing.T) {
	const multipart = "--b\r\nContent-Disposition: form-data; name=\"n\"\r\n\r\n1\r\n--b--\r\n"
	const json, parts = "Content-Type: application/json", "Content-Type: multipart/form-data; boundary=b"
	const arrival = time.Second
	for name, c := range map[string]struct {
		line, header string
		status       int
		want         string
	}{
		"Leaf segment":   {"POST /api/segment/get/orders a=b", "Accept: */*", 500, "down"},
		"Leaf snowflake": {"POST /api/snowflake/get/any {}", json, 500, "down"},
		"TinyID":         {"POST /tinyid/id/nextId?bizType=orders {}", json, 200, `"code":6`},
		"long epilogue":  {"POST /v1/next/orders " + multipart + strings.Repeat(" ", 8<<10), parts, 503, "down"},
		"probe":          {"GET /readyz {}", json, 503, "unavailable"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{opts: Options{LeafSpace: "snowflake"}, adjust: func(s *Server) { s.http.ReadTimeout = arrival }})
			silence := sync.OnceFunc(func() { time.Sleep(arrival + moment) })
			r.store.Before(testkit.Reads, func(testkit.Call) error {
				silence()
				return testkit.ErrDown
			})
			r.ask(c.line, c.header).has(c.status, c.want)
		})
	}
}

func TestAnUnusedBodyHasTheSameLimit(t *testing.T) {
	r := newRig(t, setup{})
	r.ask("POST /api/segment/get/orders " + strings.Repeat("x", maxBody)).is("1")
	r.ask("POST /api/segment/get/orders "+strings.Repeat("x", maxBody+1)).has(500, "over the limit")
}
