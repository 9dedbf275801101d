package page_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
)

func TestInChromium(t *testing.T) {
	browser := startBrowser(t)
	for name, test := range map[string]func(*visit){
		"busy server":    busyServer,
		"slot maps":      slotMaps,
		"decoding":       decoding,
		"patterns":       patterns,
		"token":          token,
		"many spaces":    manySpaces,
		"outages":        outages,
		"another site":   anotherSite,
		"ending spaces":  endingSpaces,
		"eras":           eras,
		"unreadable":     unreadableSpace,
		"trouble":        spacesInTrouble,
		"future slot":    futureSlot,
		"refused writes": refusedWrites,
		"slow store":     slowStore,
		"members":        membersAndLinks,
		"limited token":  limitedToken,
		"kept layout":    keptLayout,
		"fleet rate":     fleetRate,
		"changing rates": changingRates,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newVisit(browser, t))
		})
	}
}

func (v *visit) snowflake(name, spec string) {
	layout, err := firn.ParseLayout(spec)
	testkit.Check(v, err)
	testkit.Check(v, firn.CreateSnowflake(v.Context(), v.store, name, firn.SnowflakeSpec{Layout: layout}))
}

func (v *visit) counter(name string, spec firn.CounterSpec) {
	testkit.Check(v, firn.CreateCounter(v.Context(), v.store, name, spec))
}

// A hostStore makes a generator's records name another host.
type hostStore struct {
	firn.Store
	host string
}

func (s hostStore) CompareAndSwap(ctx context.Context, key string, old, new []byte) error {
	field := func(host string) []byte {
		quoted, _ := json.Marshal(host)
		return append([]byte(`"host":`), quoted...)
	}
	own, _ := os.Hostname()
	if stored, _ := s.Get(ctx, key); bytes.Equal(stored, bytes.Replace(old, field(own), field(s.host), 1)) {
		old = stored
	}
	return s.Store.CompareAndSwap(ctx, key, old, bytes.Replace(new, field(own), field(s.host), 1))
}

// hold has another host take a slot.
func (v *visit) hold(space, host string) *firn.Generator {
	g, err := firn.Open(v.Context(), hostStore{v.store, host}, space, firn.Options{Logger: slog.New(slog.DiscardHandler)})
	testkit.Check(v, err)
	v.Cleanup(func() { g.Close() })
	return g
}

// draw has an open server issue n IDs.
func (v *visit) draw(name string, n int64) error {
	access, _ := v.svc.Authenticate("")
	space, err := v.svc.Space(context.Background(), access, name)
	if err != nil {
		return err
	}
	batch, err := space.Draw(context.Background(), n)
	if err == nil {
		batch.Release()
	}
	return err
}

// load draws IDs at a rate until the test ends, never so many at once that a snowflake would widen.
func (v *visit) load(name string, perSecond float64) {
	testkit.Check(v, v.draw(name, 1))
	var wg sync.WaitGroup
	v.Cleanup(wg.Wait)
	wg.Go(func() {
		for start, drawn := time.Now(), int64(0); v.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			if n := min(int64(time.Since(start).Seconds()*perSecond)-drawn, 1000); n > 0 && v.draw(name, n) == nil {
				drawn += n
			}
		}
	})
}

func (v *visit) pick(space string) {
	v.Helper()
	v.click(fmt.Sprintf(`#rows [data-key=%q] a`, space))
	v.see("#detail h2", space)
}

func busyServer(v *visit) {
	v.snowflake("events", "twitter")
	v.snowflake("users", "js53")
	v.counter("invoices", firn.CounterSpec{Ordered: true})
	v.counter("order:*", firn.CounterSpec{Max: 999_999})
	v.useUp("order:20270101", 999_999)
	var apps []*firn.Generator
	for i := range 24 {
		apps = append(apps, v.hold("events", fmt.Sprintf("app-%d", i+1)))
	}
	for _, app := range apps[18:] {
		testkit.Check(v, app.Close())
	}
	v.serve(nil)
	v.load("events", 20_000)
	v.load("invoices", 12)
	v.load("order:20270102", 300)
	v.open()

	v.see(`#rows [data-key="events"]`, "/s", "in 1 slot", "2080-07-10")
	v.see(`#rows [data-key="invoices"]`, "ordered counter", "each call writes")
	v.see(`#rows [data-key="order:*"]`, "family of counters", "999,999 numbers")
	v.see(`#rows [data-key="users"]`, "layout js53", "not used here")
	v.see("#state", "1 space in trouble")
	v.see("#detail", "19 of 1,024", "app-1,", "app-18,")
	v.wantCount(".map .mine", 1)
	v.wantCount(".map .held", 18)
	v.wantCount(".map .released", 5) // the server took one
	v.enter("#id", "1212161512043334656")
	v.see("#decoded", "datacenter")

	v.do(chromedp.WaitVisible(chromedp.CSS("#rows svg")))
	// One reading can fall in a stall of the load, or in its catching up.
	testkit.Eventually(v, func() error {
		shown, _, _ := strings.Cut(strings.TrimSpace(v.texts(`#rows [data-key="events"] [data-label="Rate"]`)[0]), "/s")
		if rate, _ := strconv.Atoi(strings.ReplaceAll(shown, ",", "")); rate >= 10_000 && rate <= 40_000 {
			return nil
		}
		return fmt.Errorf("the rate is %q, want about 20,000", shown)
	})
	if focus := eval[string](v, "document.activeElement.id"); focus != "id" {
		v.Errorf("a refresh moved the focus to %q", focus)
	}

	backgrounds := map[string]bool{}
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(v.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		testkit.Check(v, err)
		backgrounds[eval[string](v, "getComputedStyle(document.body).backgroundColor")] = true
		v.photograph(scheme)
	}
	if len(backgrounds) != 2 {
		v.Error("light and dark look alike")
	}
	v.wantToFitAPhone()
}

func (v *visit) wantToFitAPhone() {
	v.do(chromedp.EmulateViewport(360, 700))
	if over := eval[int](v, "document.documentElement.scrollWidth - document.documentElement.clientWidth"); over > 0 {
		v.Errorf("the page is %d pixels too wide for a phone", over)
	}
	v.photograph("phone")
}

func slotMaps(v *visit) {
	const markup = `<img src=x onerror="document.title='run'">&amp;`
	long := strings.Repeat("w", 128)
	v.snowflake("four", "js53")
	v.snowflake("millions", "time=31,worker=22,sequence=10,tick=1s,epoch=2025-01-01")
	v.snowflake(long, "time=33,worker=29,sequence=1,tick=1s,epoch=2025-01-01")
	v.hold("four", markup)
	v.hold("four", "app-2")
	v.hold("millions", "app-1")
	v.hold(long, long)
	v.serve(nil)
	v.open()

	v.see("#detail", "2 of 4")
	v.see(".map", markup)
	v.see(".holders", markup)
	v.wantCount(".map i", 4)
	v.wantCount("main img", 0)
	if !eval[bool](v, `try { document.body.innerHTML = "<p>"; false } catch { true }`) {
		v.Error("the page's policy lets a script write HTML")
	}
	v.photograph("four")
	v.pick("millions")
	v.see("#detail", "1 of 4,194,304", "Each square is 4,096 slots")
	v.wantCount(".map i", 1024)
	v.wantCount(".map .held", 1)
	v.pick(long)
	v.see("#detail", "1 of 536,870,912")
	v.wantCount(".map .held", 1)
	v.wantToFitAPhone()
}

func decoding(v *visit) {
	v.serve(nil)
	v.open()
	v.see("#empty", "No spaces yet", v.addr+"/v1/next/snowflake")
	for _, id := range []int64{1<<53 + 1, 1<<63 - 1} {
		v.enter("#id", fmt.Sprintf(" \"%d\",\r", id))
		v.see("#decoded dd", strconv.FormatInt(id, 10))
		if got, want := strings.Join(v.texts(".bits > *"), ""), fmt.Sprintf("%063b", id); got != want {
			v.Errorf("the bits are %s, want %s", got, want)
		}
	}
	v.see("#decoded .alert", "in the future")
	v.photograph("empty")
	v.do(chromedp.SendKeys(chromedp.CSS("#source"), "disc"))
	v.enter("#id", "175928847299117063")
	v.see("#decoded", "2016-04-30 11:18:25.796 UTC", "process", "5 bits")
	v.enter("#id", "017f22e2-79b0-7cc3-98c4-dc0c0c07398f")
	v.see("#decoded", "UUIDv7", "2022-02-22 19:22:22.000 UTC")
	v.enter("#id", "https://example.com/someone/status/7130316800000020481?s=20")
	v.see("#decoded .alert", "likeliest first: unix (2023-11-14)")
	v.enter("#id", "1.23457E+18")
	v.see("#decoded .alert", "rounded")
	v.enter("#id", "<b>/?#%\r")
	v.see("#decoded .alert", "<b>/?#%")
}

func token(v *visit) {
	const secret = "token-for-orders-only"
	tokens, err := service.ParseTokens(secret + " orders")
	testkit.Check(v, err)
	v.snowflake("orders", "snowflake")
	v.snowflake("payroll", "snowflake")
	v.serve(tokens)
	v.open()
	v.see("#login", "needs a token")
	v.wantCount("main", 0)
	v.enter("#token", "not-a-token-of-this-server\r")
	v.see("#trouble", "not one of this server's")
	v.photograph("token")
	v.enter("#token", secret+" \r")
	v.see("#detail", "orders", "0 of 1,024")
	v.wantCount("#rows tr", 1)
	v.enter("#id", "1212161512043334656\r")
	v.see("#decoded", "2019-12-31")
	urls := eval[string](v, `[location.href, ...performance.getEntries().map(e => e.name)].join(" ")`)
	if strings.Contains(urls, secret) || !strings.Contains(urls, "/v1/decode/") {
		v.Errorf("the page asked for %s", urls)
	}

	v.do(chromedp.Reload())
	v.see("#rows", "orders")
	v.click("#forget")
	v.see("#login", "needs a token")
	if left := eval[string](v, "JSON.stringify([sessionStorage, localStorage]) + document.body.textContent"); strings.Contains(left, "orders") {
		v.Errorf("the token or its spaces are left in %q", left)
	}
}

func manySpaces(v *visit) {
	for i := range 2500 {
		v.counter(fmt.Sprintf("tenant-%04d", i), firn.CounterSpec{})
	}
	v.serve(nil)
	v.open()
	v.see("#rows", "tenant-0000", "tenant-0014")
	v.wantCount("#rows tr", 15)
	v.click("#next")
	v.see("#rows", "tenant-0015", "tenant-0029")
	v.click("#previous")
	v.see("#rows", "tenant-0000")
	v.enter("#prefix", "tenant-249")
	v.see("#rows", "tenant-2490", "tenant-2499")
	v.wantCount("#pager", 0)
	v.enter("#prefix", "Tenant")
	v.see("#empty", `starts with "Tenant"`)
}

func outages(v *visit) {
	v.serve(nil)
	testkit.Check(v, v.draw("snowflake", 7))
	v.open()
	v.see("body", "Live", "7 issued", "1 of 1,024")
	v.store.Before(testkit.List, func(testkit.Call) error { return errors.New("unplugged") })
	v.see("body", "Store down", "7 issued")
	v.click("#trouble summary")
	v.see("#trouble", "unplugged")
	v.store.Before(testkit.None, nil)
	cut(v.server)
	v.see("body", "Server down", "does not answer", "The figures below are from")
	v.photograph("down")
	v.serve(nil)
	v.see("body", "Live", "not used here")
	v.wantCount("#trouble", 0)
}

func endingSpaces(v *visit) {
	v.snowflake("soon", "time=24,worker=2,sequence=10,tick=1s,epoch="+time.Now().AddDate(0, 0, -2).Format(time.DateOnly))
	v.snowflake("far", "time=40,worker=2,sequence=10,tick=1s,epoch=2025-01-01")
	v.counter("spent", firn.CounterSpec{Max: 3})
	v.counter("wide", firn.CounterSpec{Start: 1<<53 + 1, Max: 1<<63 - 1})
	v.serve(nil)
	testkit.Check(v, v.draw("spent", 3))
	v.open()
	v.see(`#rows [data-key="soon"] .warning`, " days")
	v.see(`#rows [data-key="far"]`, "36867-", "in 34,")
	v.see(`#rows [data-key="spent"] .warning`, "all reserved")
	v.pick("wide")
	v.see("#detail", "9,007,199,254,740,993", "9,223,372,036,854,775,807")
	v.photograph("ending")
}

// tries asks a server for IDs in each way that a page can, and returns what it could read.
const tries = `(async (target) => {
	const next = target + "/v1/next/snowflake", read = [];
	const ask = (url, options) => fetch(url, options).then(r => r.text()).then(text => text && read.push(text), () => {});
	const load = (tag, src) => new Promise(done => document.body.append(Object.assign(document.createElement(tag), {src, onload: done, onerror: done})));
	await ask(next);
	await ask(next, {method: "POST", mode: "no-cors", referrerPolicy: "no-referrer"});
	await ask(target + "/api/snowflake/get/key", {mode: "no-cors"});
	await ask(target + "/v1/status");
	for (const tag of ["img", "script", "iframe"]) await load(tag, next);
	return read;
})(%q)`

func anotherSite(v *visit) {
	v.serve(nil)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><body><a href="http://%s/v1/next/snowflake">link</a>`, v.addr)
	}))
	defer site.Close()
	access, _ := v.svc.Authenticate("")
	// Another port is another origin of the same site, and another name is another site.
	for _, url := range []string{site.URL, strings.Replace(site.URL, "127.0.0.1", "localhost", 1)} {
		before := v.svc.Refusals()[service.Forbidden]
		v.do(chromedp.Navigate(url))
		if read := eval[[]string](v, tries, "http://"+v.addr); len(read) > 0 {
			v.Errorf("%s read %q", url, read)
		}
		_, err := chromedp.RunResponse(v.tab, chromedp.Click(chromedp.CSS("a")))
		testkit.Check(v, err)
		if refused := v.svc.Refusals()[service.Forbidden] - before; refused != 8 {
			v.Errorf("the server refused %d of the 8 requests from %s", refused, url)
		}
	}
	if usage := v.svc.Usage(access); len(usage) > 0 {
		v.Errorf("another site drew IDs: %+v", usage)
	}

	// The same requests from the server's own origin do draw and read.
	v.do(chromedp.Navigate("http://" + v.addr + "/healthz"))
	if read := eval[[]string](v, tries, "http://"+v.addr); len(read) != 4 || len(v.svc.Usage(access)) != 1 {
		v.Errorf("the server's own origin read %q", read)
	}
}
