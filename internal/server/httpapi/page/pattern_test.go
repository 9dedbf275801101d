package page_test

import (
	"strconv"
	"strings"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/pattern"
)

func patterns(v *visit) {
	const spec = "券/{yyyy}#+{n:6}{check}"
	year := strconv.Itoa(testkit.Year())
	v.counter("coupon", firn.CounterSpec{Pattern: spec, Zone: "UTC"})
	code := testkit.Must(testkit.Must(pattern.New(spec, "UTC")).Format(pattern.Parts{Time: time.Now(), N: 1234}))
	v.serve(nil)
	v.open()
	v.see("#rows", spec, "999,999 left", "restarts in")
	v.see("#detail", spec, "UTC", "Period", year, "-01-01 00:00:00 UTC", "#+000001")
	v.enter("#id", code)
	v.see("#decoded", code, year+" in UTC", "1,234")
	v.photograph("patterns")
	v.wantToFitAPhone()
	v.enter("#id", strings.Replace(code, "1234", "1243", 1))
	v.see("#decoded .alert", "mistyped")

	// 100 numbers a second leave 10 s, which is trouble only if the period lasts longer.
	got := eval[[]string](v, `import("./assets/rates.js").then(({sample, timeLeft, fleetRate}) => {
		const space = (issued, period, restarts) => ({name: "x", stored: {kind: "counter", taken: issued, left: 1000, period, restarts}, usage: {issued, stock: 0}});
		for (let i = 0; i < 5; i++) sample([space(100 * i, "1")], "2027-01-02T23:59:55Z", 1000 * i);
		const before = [fleetRate("x", 4000), ...["2027-01-03T00:00:00Z", "2027-01-03T00:01:00Z"].map((end) => timeLeft(space(400, "1", end)).seconds)];
		sample([space(9000, "2")], "2027-01-03T00:00:00Z", 5000);
		return [...before, fleetRate("x", 5000)].map(String);
	})`)
	if want := "100 Infinity 10 0"; strings.Join(got, " ") != want {
		v.Errorf("the fleet's rate, two times left, and the rate in the next period are %q, want %s", got, want)
	}
}
