package page_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
)

func troubleWith(space string) string { return fmt.Sprintf(`#health [data-key=%q]`, space) }

// wantOnScreen waits until the whole of an element is in the window.
func (v *visit) wantOnScreen(selector string) {
	v.Helper()
	testkit.Eventually(v, func() error {
		if !eval[bool](v, `(r => r.height > 0 && r.top >= 0 && r.bottom <= innerHeight)(document.querySelector(%q).getBoundingClientRect())`, selector) {
			return fmt.Errorf("%s is off screen", selector)
		}
		return nil
	})
}

// spend has another process use up n of a counter's numbers.
func (v *visit) spend(name string, n int64) {
	testkit.Check(v, firn.RaiseBy(v.Context(), v.store, name, n))
}

func (v *visit) useUp(name string, n int) {
	c := testkit.Must(firn.OpenSource(v.Context(), v.store, name, firn.Options{Logger: slog.New(slog.DiscardHandler)}))
	testkit.Check(v, c.Fill(v.Context(), make([]firn.ID, n)))
	testkit.Check(v, c.Close())
}

func spacesInTrouble(v *visit) {
	for i := range 3000 {
		v.counter(fmt.Sprintf("c%04d", i), firn.CounterSpec{Max: 50})
	}
	v.counter("order:*", firn.CounterSpec{Max: 9999})
	v.counter("order:own", firn.CounterSpec{Max: 77})
	v.useUp("c2999", 50)
	v.useUp("order:asia", 9999)
	v.useUp("order:eu", 9500)
	v.useUp("order:us", 10)
	v.snowflake("soon", "time=24,worker=2,sequence=10,tick=1s,epoch="+time.Now().AddDate(0, 0, -2).Format(time.DateOnly))
	v.snowflake("torn", "js53")
	testkit.Check(v, v.store.CompareAndSwap(v.Context(), "slot/torn/1", nil, []byte("{")))
	v.serve(nil)
	v.open()
	v.see("#state", "5 spaces in trouble")
	v.see(troubleWith("torn"), "unreadable", "damaged")
	v.see(troubleWith("c2999"), "used up")
	v.see(troubleWith("order:asia"), "used up")
	v.see(troubleWith("order:eu"), "nearly used up", "499 of its 9999")
	v.see(troubleWith("soon"), "layout near its end")
	v.wantOnScreen("#health")
	v.photograph("trouble")

	v.click(troubleWith("order:asia") + " a")
	v.see("#detail", "order:asia", "9,999")
	v.wantOnScreen("#detail h2")
	v.enter("#prefix", "order:")
	v.see("#rows", "order:*", "order:asia", "order:eu", "order:own", "order:us")
	v.see(`#rows [data-key="order:*"]`, "members in trouble")
	v.wantToFitAPhone()
}

func futureSlot(v *visit) {
	for i := range 20 { // more than have their slots read at once
		v.snowflake(fmt.Sprintf("s%02d", i), "js53")
	}
	for _, name := range []string{"s00", "s19"} {
		g := testkit.Must(firn.Open(v.Context(), v.store, name, firn.Options{
			Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return time.Now().AddDate(1, 0, 0) },
		}))
		testkit.Must(g.Next(v.Context()))
		testkit.Check(v, g.Close())
	}
	v.serve(nil)
	v.open()
	v.see("#state", "2 spaces in trouble")
	v.see(troubleWith("s19"), "slot in the future", "firn reclaim")
	v.click(troubleWith("s19") + " a")
	v.see("#detail", "s19", "firn reclaim", "0 of 4")
	v.wantCount(".map .future", 1)
	v.photograph("future")
}

func refusedWrites(v *visit) {
	v.counter("invoices", firn.CounterSpec{Ordered: true})
	v.counter("stocked", firn.CounterSpec{})
	v.serve(nil)
	testkit.Check(v, v.draw("stocked", 1))
	v.open()
	v.see("#state", "Live")
	v.store.Before(testkit.Swap, func(testkit.Call) error { return errors.New("read-only") })
	v.see("#state", "Store refuses writes") // before any space has noticed
	v.store.Before(testkit.None, nil)
	v.see("#state", "Live")

	v.load("invoices", 5)
	v.store.Before(testkit.Swap, func(testkit.Call) error { return errors.New("read-only") })
	v.see(troubleWith("invoices"), "cannot reserve", "read-only")
	v.photograph("refused")
	v.store.Before(testkit.None, nil)
	v.see("#state", "Live")
}

func slowStore(v *visit) {
	v.counter("invoices", firn.CounterSpec{})
	v.serve(nil)
	v.open()
	v.see("#state", "Live")
	v.store.Before(testkit.Reads, testkit.Delay(2100*time.Millisecond))
	v.see("#state", "Store slow")
	v.see("#rows", "invoices")
	if shown := v.texts("#trouble")[0]; strings.Contains(shown, "context") {
		v.Errorf("the banner shows %q", shown)
	}
	v.see("#trouble", "calls may wait") // the listing has come, from a read that outlasted its request
}

func membersAndLinks(v *visit) {
	v.counter("order:*", firn.CounterSpec{})
	v.counter("order:own", firn.CounterSpec{Max: 77})
	for i := range 1100 {
		v.spend(fmt.Sprintf("order:%04d", i), 7)
	}
	v.serve(nil)
	v.do(chromedp.EmulateViewport(360, 700))
	v.open()
	v.see("#health", "Too many members", "order:*")
	v.see("#rows", "order:own")
	v.wantCount("#rows tr", 2)
	v.click("#detail a")
	v.see("#rows", "order:0013")
	v.click("#next")
	v.see("#rows", "order:0014")
	v.enter("#prefix", "order:10")
	v.see("#rows", "order:1000", "order:1014")
	v.click(`#rows [data-key="order:1001"] td`)
	v.see("#detail h2", "order:1001")
	v.wantOnScreen("#detail")

	v.do(chromedp.Reload())
	v.see("#detail h2", "order:1001")
	v.see("#rows", "order:1000")
	if find := eval[string](v, `document.getElementById("prefix").value`); find != "order:10" {
		v.Errorf("the search is %q after a reload", find)
	}
	eval[bool](v, `document.querySelector('#rows [data-key="order:1003"] a').focus(), true`)
	v.spend("order:1000a", 1)
	v.see("#rows", "order:1000a")
	if focus := eval[string](v, "document.activeElement.textContent"); focus != "order:1003" {
		v.Errorf("the focus slid to %.40q", focus)
	}
}

func limitedToken(v *visit) {
	const secret = "token-for-one-member"
	v.counter("order:*", firn.CounterSpec{Max: 9999})
	v.useUp("order:asia", 9999)
	for i := range 1100 { // so that an overview stops before the token's members
		v.spend(fmt.Sprintf("order:%04d", i), 1)
	}
	v.useUp("order:za", 9500)
	v.serve(testkit.Must(service.ParseTokens(secret + " order:us order:za")))
	space := testkit.Must(v.svc.Space(v.Context(), testkit.Must(v.svc.Authenticate(secret)), "order:us"))
	testkit.Must(space.Next(v.Context()))
	v.do(chromedp.Navigate("http://" + v.addr + "/#space=order:us&find=order"))
	v.see("#login", "needs a token")
	v.enter("#token", secret+"\r")
	v.see(`#rows [data-key="order:us"]`, "1 issued")
	v.see("#state", "1 space in trouble")
	v.see(troubleWith("order:za"), "nearly used up")
	v.wantCount("#rows tr", 2)

	cut(v.server)
	v.see("#state", "Server down")
	v.click("#forget")
	v.see("#login", "needs a token")
	if left := eval[string](v, `location.href + document.body.textContent + document.getElementById("prefix").value`); strings.Contains(left, "order") {
		v.Errorf("the token's spaces are left in %q", left)
	}
}

func keptLayout(v *visit) {
	v.snowflake("chat", "discord")
	v.snowflake("events", "twitter")
	v.serve(nil)
	v.open()
	v.see("#detail h2", "chat")
	v.enter("#id", "175928847299117063")
	want := []string{"Layout of chat", "discord", "2016-04-30 11:18:25.796 UTC"}
	v.see("#decoded", want...)
	v.enter("#prefix", "ev")
	v.see("#detail h2", "events")
	v.store.Fail(testkit.All)
	v.see("#state", "Store down")
	v.enter("#id", "175928847299117064")
	v.see("#decoded", append(want, "175928847299117064")...)
}

func fleetRate(v *visit) {
	v.counter("tickets", firn.CounterSpec{Max: 500_000})
	v.serve(nil)
	other := &visit{T: v.T, store: v.store, addr: "127.0.0.1:0"}
	other.serve(nil)
	other.load("tickets", 1700)
	v.load("tickets", 2)
	v.open()
	// Half a million numbers last under five minutes, and three days at this server's rate.
	testkit.Eventually(v, func() error {
		shown := strings.Join(v.texts(`#rows [data-label="Ends"]`), "")
		_, rate, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(shown), "/s"), " min at the fleet's ")
		if n, _ := strconv.Atoi(strings.ReplaceAll(rate, ",", "")); n < 1200 || n > 2400 {
			return fmt.Errorf("the end is %q", shown)
		}
		return nil
	})
	v.see(troubleWith("tickets"), "running out")
}

// replay gives the page's own code a counter's readings, 2 s apart, and returns the row's reserve and its fleet rates.
const replay = `(async (readings) => {
	const [{ sample, fleetRate }, { row }] = await Promise.all(["rates", "rows"].map(name => import("./assets/" + name + ".js")));
	let space;
	sample([]);
	const rates = readings.map(([taken, issued], i) => {
		space = {name: "c", stored: {kind: "counter", taken, left: "1000000000"}, usage: {kind: "counter", open: 1, issued, stock: "5286", holdLeftSeconds: 480}};
		sample([space], undefined, 2000 * i);
		return fleetRate("c", 2000 * i);
	});
	return row(space, false).querySelector('[data-label="Reserve"]').textContent + ": " + rates.join(" ");
})(%s)`

func changingRates(v *visit) {
	v.serve(nil)
	v.open()
	for readings, want := range map[string]string{
		// From idle to 78 a second, which one block does not tell.
		"[[0,0], [0,0], [5000,156]]": "67 sin 5,286 numbers: 0 0 0",
		// A block every 4 s is one steady rate, which lapses when the blocks stop.
		"[0,400,400,800,800,1200,1200,1600,1600,1600,1600,1600,1600,1600,1600].map(n => [n,0])": "8 minin 5,286 numbers: 0 0 0 0 0 100 100 100 100 100 100 100 100 100 0",
		// The old rate is forgotten within 10 s.
		"[0,2,4,6,206,406,606,806,1006].map(n => [n,0])": "8 minin 5,286 numbers: 0 0 0 1 34 50.5 60.4 80.2 100",
	} {
		if got := eval[string](v, replay, readings); got != want {
			v.Errorf("%s gives %q, want %q", readings, got, want)
		}
	}
}
