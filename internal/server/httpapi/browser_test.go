package httpapi

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// The guard rests on what browsers send, so a real one has to agree.
func TestChromiumDrawsOnlyForItsUser(t *testing.T) {
	program, err := testserver.FindServer("chromium", "chromium")
	testserver.Require(t, err)
	var arrived sync.Map
	r := newRig(t, setup{adjust: func(s *Server) {
		s.http.Handler = func(req *fasthttp.RequestCtx) {
			s.answer(req)
			arrived.Store(string(req.QueryArgs().Peek("n")), true)
		}
	}})
	_, port, _ := net.SplitHostPort(r.addr)
	ways := []string{
		`<img src="URL">`,
		`<script src="URL"></script>`,
		`<iframe src="URL"></iframe>`,
		`<script>fetch("URL", {mode: "no-cors"})</script>`,
		`<iframe name=f></iframe><form method=post target=f action="URL"></form><script>document.forms[0].submit()</script>`,
		`<img src="REBOUND">`,
		`<script>onload = () => location = "URL"</script>`,
	}
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!DOCTYPE html><meta name=referrer content=no-referrer>`)
		for i, way := range ways {
			path := fmt.Sprint("/v1/next/orders?n=", i+1)
			fmt.Fprint(w, strings.NewReplacer("URL", r.url+path, "REBOUND", "http://other.test:"+port+path).Replace(way))
		}
	}))
	defer other.Close()
	visit := func(url string) string {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		// No name but the test's own resolves, so the browser reaches nothing else.
		dom, err := exec.CommandContext(ctx, program, "--headless", "--no-sandbox", "--no-proxy-server", "--user-data-dir="+t.TempDir(),
			"--host-resolver-rules=MAP other.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
			"--virtual-time-budget=5000", "--dump-dom", url).Output()
		testkit.Check(r, err)
		return string(dom)
	}
	visit(strings.Replace(other.URL, "127.0.0.1", "other.test", 1))
	for i, way := range ways {
		if _, ok := arrived.Load(fmt.Sprint(i + 1)); !ok {
			t.Errorf("no request came of %s", way)
		}
	}
	if dom := visit(r.url + "/v1/next/orders"); !strings.Contains(dom, ">1\n<") {
		t.Errorf("the address bar did not get the first number: %s", dom)
	}
}
