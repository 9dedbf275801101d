package page_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/server/httpapi"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// startBrowser returns the context of a Chromium that can reach only loopback.
func startBrowser(t *testing.T) context.Context {
	path, err := testserver.FindServer("chromium", "chromium", "chromium-browser", "google-chrome")
	testserver.Require(t, err)
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium does not start as root with its sandbox
	)...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

// A visit is a browser's window, and a server of its own.
type visit struct {
	*testing.T
	tab    context.Context
	store  *testkit.Store
	svc    *service.Service
	server *httpapi.Server
	addr   string
}

// newVisit also fails the test at any exception in a script, or breach of the page's policy.
func newVisit(browser context.Context, t *testing.T) *visit {
	tab, closeTab := chromedp.NewContext(browser, chromedp.WithNewWindow(true))
	v := &visit{T: t, tab: tab, store: testkit.Wrap(firntest.NewStore()), addr: "127.0.0.1:0"}
	var watching sync.WaitGroup
	t.Cleanup(watching.Wait)
	t.Cleanup(closeTab)
	testkit.Check(v, chromedp.Do(tab, chromedp.EmulateViewport(1100, 700)))
	console := chromedp.Console(tab)
	watching.Go(func() {
		for message, err := range console {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy") {
				t.Errorf("console: %s", message.Text)
			}
		}
	})
	return v
}

// serve starts the server, at its earlier address if it had one.
func (v *visit) serve(tokens *service.Tokens) { v.serveFrom(v.store, tokens) }

func (v *visit) serveFrom(store firn.Store, tokens *service.Tokens) {
	svc := service.New(store, service.Config{Tokens: tokens, Logger: slog.New(slog.DiscardHandler)})
	server := httpapi.New(svc, httpapi.Options{LeafSpace: "snowflake"})
	l, err := net.Listen("tcp", v.addr)
	testkit.Check(v, err)
	v.svc, v.server, v.addr = svc, server, l.Addr().String()
	served := make(chan error, 1)
	go func() { served <- server.Serve(l) }()
	v.Cleanup(func() {
		cut(server)
		testkit.Check(v, <-served)
		svc.Close()
	})
}

// cut stops a server without waiting for the browser's spare connections.
func cut(server *httpapi.Server) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = server.Shutdown(ctx)
}

func (v *visit) open() { v.do(chromedp.Navigate("http://" + v.addr)) }

func (v *visit) do(steps ...chromedp.Action[chromedp.Void]) {
	v.Helper()
	run(v, chromedp.Steps(steps...))
}

func run[T any](v *visit, action chromedp.Action[T]) T {
	v.Helper()
	ctx, cancel := context.WithTimeout(v.tab, testkit.Patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	testkit.Check(v, err)
	return value
}

func eval[T any](v *visit, format string, args ...any) T {
	v.Helper()
	return run(v, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
}

func (v *visit) click(selector string) {
	v.Helper()
	v.do(chromedp.Click(chromedp.CSS(selector)))
}

// enter types over a field's text.
func (v *visit) enter(selector, keys string) {
	v.Helper()
	eval[bool](v, `document.querySelector(%q).value = "", true`, selector)
	v.do(chromedp.SendKeys(chromedp.CSS(selector), keys))
}

// texts returns the text of each visible element that matches.
func (v *visit) texts(selector string) []string {
	return eval[[]string](v, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText)`, selector)
}

// see waits until the elements that match show all the texts.
func (v *visit) see(selector string, want ...string) {
	v.Helper()
	testkit.Eventually(v, func() error {
		got := strings.Join(v.texts(selector), "\n")
		if slices.ContainsFunc(want, func(text string) bool { return !strings.Contains(got, text) }) {
			return fmt.Errorf("%s shows %q, want %q", selector, got, want)
		}
		return nil
	})
}

func (v *visit) wantCount(selector string, want int) {
	v.Helper()
	if got := len(v.texts(selector)); got != want {
		v.Errorf("%d of %s are shown, want %d", got, selector, want)
	}
}

// photograph saves a screenshot, which go test -artifacts keeps.
func (v *visit) photograph(name string) {
	testkit.Check(v, os.WriteFile(filepath.Join(v.ArtifactDir(), name+".png"), run(v, chromedp.FullScreenshot(100)), 0o600))
}
