package metrics

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/firnid/firn"
	"github.com/firnid/firn/firntest"
	"github.com/firnid/firn/internal/server/service"
	"github.com/firnid/firn/internal/testkit"
)

// A rig is a service in a bubble that has issued from a space of each sort.
type rig struct {
	*testing.T
	store   *testkit.Store
	handler http.Handler
}

func withRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)))
		r := &rig{T: t, store: testkit.Wrap(firntest.NewStore())}
		svc := service.New(r.store, service.Config{Logger: slog.New(slog.DiscardHandler)})
		defer svc.Close()
		r.handler = Handler(svc, "v1.2.3")
		for name, spec := range map[string]firn.CounterSpec{"seats": {Max: 1_000_000}, "invoices": {Ordered: true}, "day:*": {}, "so": {Pattern: "{yy}{mm}{dd}{n:4}", Zone: "Asia/Shanghai", Ordered: true}} {
			testkit.Check(r, firn.CreateCounter(t.Context(), r.store, name, spec))
		}
		access, err := svc.Authenticate("")
		testkit.Check(r, errors.Join(err, svc.Connect(io.NopCloser(nil)).Admit(access)))
		for _, name := range []string{"snowflake", "seats", "invoices", "day:1", "day:2", "so"} {
			space, err := svc.Space(t.Context(), access, name)
			testkit.Check(r, err)
			_, err = space.Draw(t.Context(), 7)
			testkit.Check(r, err)
		}
		if _, err := svc.Space(t.Context(), access, "garbage"); err == nil {
			t.Fatal("an unknown space opened")
		}
		test(r)
	})
}

func (r *rig) scrape() string {
	synctest.Wait()
	response := httptest.NewRecorder()
	r.handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if response.Code != http.StatusOK {
		r.Fatal(response.Body)
	}
	return response.Body.String()
}

// want checks that each series is from a least to a most value, or with neither absent.
func (r *rig) want(bounds map[string][]float64) {
	r.Helper()
	text := r.scrape()
	for series, within := range bounds {
		_, rest, present := strings.Cut(text, "\n"+series+" ")
		written, _, _ := strings.Cut(rest, "\n")
		value, _ := strconv.ParseFloat(written, 64)
		if present != (within != nil) || present && (value < within[0] || value > within[len(within)-1]) {
			r.Errorf("%s = %q, want %v", series, written, within)
		}
	}
}

func TestADatedCounterKeepsItsSeriesAcrossMidnight(t *testing.T) {
	withRig(t, func(r *rig) {
		r.want(map[string][]float64{
			`firn_period_left_seconds{space="so"}`:    {16*3600 - 1, 16 * 3600},
			`firn_period_left_seconds{space="seats"}`: nil,
			`firn_numbers_left{space="so"}`:           {9992},
		})
		time.Sleep(17 * time.Hour)
		r.want(map[string][]float64{
			`firn_period_left_seconds{space="so"}`: {23*3600 - 1, 23 * 3600},
			`firn_numbers_left{space="so"}`:        {9999},
			`firn_issued_total{space="so"}`:        {7},
		})
		if strings.Contains(r.scrape(), "2027010") {
			t.Error("a series names a period")
		}
	})
}

func TestValues(t *testing.T) {
	withRig(t, func(r *rig) {
		r.want(map[string][]float64{
			`firn_build_info{version="v1.2.3"}`:         {1},
			`firn_connections`:                          {1},
			`firn_era`:                                  {0},
			`firn_era_state{state="open"}`:              {1},
			`firn_era_state{state="in_doubt"}`:          {0},
			`firn_refusals_total{reason="not_found"}`:   {1},
			`firn_refusals_total{reason="busy"}`:        {0},
			`firn_issued_total{space="snowflake"}`:      {7},
			`firn_issued_total{space="day:*"}`:          {14},
			`firn_issued_total{space="day:1"}`:          nil,
			`firn_issued_total{space="garbage"}`:        nil,
			`firn_open_spaces{space="day:*"}`:           {2},
			`firn_waits_total{space="invoices"}`:        {1},
			`firn_slots{space="snowflake"}`:             {1},
			`firn_slots{space="seats"}`:                 nil,
			`firn_lead_seconds{space="snowflake"}`:      {0},
			`firn_hold_left_seconds{space="snowflake"}`: {9, 11},
			`firn_hold_left_seconds{space="invoices"}`:  nil,
			`firn_numbers_left{space="seats"}`:          {999_993},
			`firn_numbers_left{space="snowflake"}`:      nil,
			`firn_stock_numbers{space="seats"}`:         {93, 1000},
			`firn_reserve_failing{space="snowflake"}`:   {0},
			`firn_time_left_seconds{space="snowflake"}`: {float64(firn.MustParseLayout("snowflake").End().Unix() - time.Now().Unix())},
		})

		r.store.Fail(testkit.Swap)
		time.Sleep(5 * time.Second)
		r.want(map[string][]float64{
			`firn_reserve_failing{space="snowflake"}`:    {1},
			`firn_store_errors_total{space="snowflake"}`: {1, 1000},
			`firn_hold_left_seconds{space="snowflake"}`:  {4, 6},
		})

		// A family with no open member keeps its counts, and does not look used up.
		r.store.Fail(testkit.None)
		time.Sleep(2 * service.DefaultIdleTimeout)
		r.want(map[string][]float64{
			`firn_issued_total{space="day:*"}`:      {14},
			`firn_open_spaces{space="day:*"}`:       {0},
			`firn_numbers_left{space="day:*"}`:      nil,
			`firn_hold_left_seconds{space="day:*"}`: nil,
		})
	})
}

func TestNamesFollowConventions(t *testing.T) {
	withRig(t, func(r *rig) {
		problems, err := promlint.New(strings.NewReader(r.scrape())).Lint()
		testkit.Check(r, err)
		for _, problem := range problems {
			if strings.HasPrefix(problem.Metric, "firn_") {
				r.Error(problem)
			}
		}
	})
}

func TestAlertsAndManualNameWhatExists(t *testing.T) {
	withRig(t, func(r *rig) {
		read := func(path string) string {
			content, err := os.ReadFile("../../../" + path)
			testkit.Check(r, err)
			return string(content)
		}
		scraped, alerts, manual := r.scrape(), read("deploy/alerts.yml"), read("docs/server.md")
		names := regexp.MustCompile(`firn_\w+`)
		for _, name := range names.FindAllString(alerts+manual, -1) {
			if !strings.Contains(scraped, "# TYPE "+name+" ") {
				r.Errorf("there is no metric %s", name)
			}
		}
		for _, name := range names.FindAllString(scraped, -1) {
			if !strings.Contains(manual, "`"+name+"`") {
				r.Fatalf("the manual lacks %s", name)
			}
		}
		for _, match := range regexp.MustCompile(`reason=~?"(.*?)"`).FindAllStringSubmatch(alerts, -1) {
			for reason := range strings.SplitSeq(match[1], "|") {
				if !strings.Contains(scraped, `{reason="`+reason+`"}`) {
					r.Errorf("there is no reason %s", reason)
				}
			}
		}
	})
}
