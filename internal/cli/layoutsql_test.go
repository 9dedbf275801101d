package cli

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// someLayouts returns the named layouts, and random ones whose fields have SQL's own words for names.
func someLayouts(random *rand.Rand) (all []firn.Layout) {
	for _, name := range firn.LayoutNames() {
		all = append(all, firn.MustParseLayout(name))
	}
	for i := range 24 {
		tick := []int64{1, 7, 10, 1001, 3_599_999, 86_400_000}[i%6]
		timeBits := 44 - min(len(fmt.Sprintf("%b", tick)), 26) // at least 278 years
		sequence, order := 1+random.IntN(8), 1+random.IntN(5)
		all = append(all, firn.MustParseLayout(fmt.Sprintf("time=%d,order=%d,sequence=%d,user=%d%s,tick=%dms,epoch=%s",
			timeBits, order, sequence, 1+random.IntN(63-timeBits-order-sequence), []string{"", ",key=user"}[random.IntN(2)], tick,
			time.UnixMilli(random.Int64N(3e12)-1.3e12).UTC().Format(time.RFC3339Nano))))
	}
	return all
}

// A database is a real server, with what differs between the dialects.
type database struct {
	*testing.T
	server   *testserver.Server
	dialect  dialect
	zone     string // a statement that moves the session far from UTC
	timeType string
	offset   string // ends a time in UTC
}

func (db database) query(statements ...string) string {
	db.Helper()
	out, err := db.server.Exec(db.zone + strings.Join(statements, ";"))
	testkit.Check(db, err)
	return strings.NewReplacer("\t", "|", "SET\n", "").Replace(strings.TrimSpace(out))
}

const sqlMicros = "2006-01-02 15:04:05.000000"

func TestSQLOnRealServers(t *testing.T) {
	for _, kind := range []testserver.Kind{testserver.Postgres, testserver.MySQL, testserver.OracleMySQL} {
		t.Run(string(kind), func(t *testing.T) {
			db := database{t, testserver.For(t, kind), mySQL, "SET time_zone = '-09:30';", "DATETIME(6)", ""}
			if kind == testserver.Postgres {
				db = database{t, db.server, postgresSQL, "SET timezone = 'America/St_Johns';", "timestamptz", "+00"}
			}
			random := rand.New(rand.NewPCG(1, 2))
			for _, layout := range someLayouts(random) {
				db.checkExpressions(layout, random)
			}
			for _, spec := range []string{"snowflake,tick=10ms", "time=30,order=3,sequence=4,user=6,key=user,tick=7001ms,epoch=2025-01-01"} {
				db.checkPartitions(firn.MustParseLayout(spec))
			}
		})
	}
}

func (db database) expressions(l firn.Layout) (parts, first string) {
	var text strings.Builder
	testkit.Check(db, sqlRequest{db.dialect, "t.id", "t.at"}.write(&text, []layoutReport{reportLayout(l)}))
	parts, first, _ = strings.Cut(text.String(), "\n\n")
	return "\n" + parts + "\n", "\n" + first
}

func (db database) checkExpressions(l firn.Layout, random *rand.Rand) {
	last := l.Max()
	if id, err := l.Make(firn.Parts{Time: l.Epoch().AddDate(2000, 0, 0)}); err == nil {
		last = id
	}
	ids := []firn.ID{0, last}
	for range 30 {
		ids = append(ids, firn.ID(random.Int64N(int64(last))))
	}
	var rows, want []string
	for i, id := range ids {
		parts := testkit.Must(l.Split(id))
		at := parts.Time.Add([]time.Duration{0, l.Tick() - time.Microsecond, l.Tick() / 2}[i%3])
		rows = append(rows, fmt.Sprintf("SELECT %d AS n, %d AS id, CAST('%s' AS %s) AS at", i, id, at.Format(sqlMicros)+db.offset, db.timeType))
		line := parts.Time.Format(sqlMicros)
		for _, f := range parts.Fields {
			line += fmt.Sprint("|", f.Value)
		}
		want = append(want, fmt.Sprint(line, "|", testkit.Must(l.Make(firn.Parts{Time: at}))))
	}
	shown, quote, integer := "DATE_FORMAT(`time`, '%Y-%m-%d %H:%i:%s.%f')", "`", "SIGNED"
	if db.dialect == postgresSQL {
		shown, quote, integer = `to_char("time" AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US')`, `"`, "bigint"
	}
	for _, f := range l.Fields()[1:] {
		shown += ", " + quote + f.Name + quote
	}
	parts, first := db.expressions(l)
	got := db.query(fmt.Sprintf("SELECT %s, first_id FROM (SELECT n, %s, %s FROM (SELECT n, CAST(id AS %s) AS id, at FROM (%s) r) t) u ORDER BY n",
		shown, parts, first, integer, strings.Join(rows, " UNION ALL ")))
	if got != strings.Join(want, "\n") {
		db.Errorf("layout %s gave\n%s\nwant\n%s", l, got, strings.Join(want, "\n"))
	}
}

// checkPartitions makes a table from two runs' bounds, and finds each month's first and last ID in its partition.
func (db database) checkPartitions(l firn.Layout) {
	zone, month := testkit.Must(time.LoadLocation("America/New_York")), testkit.Must(parseCalendarUnit("month"))
	year := func(y int) time.Time { return time.Date(y, 1, 1, 0, 0, 0, 0, zone) }
	all := append(testkit.Must(month.partitions(l, year(2038), year(2039), zone)), testkit.Must(month.partitions(l, year(2039), year(2040), zone))...)
	var defined, rows, selects, want []string
	for i, p := range all {
		start := year(2038).AddDate(0, i, 0)
		first, last := testkit.Must(l.Make(firn.Parts{Time: start})), testkit.Must(l.Make(firn.Parts{Time: start.AddDate(0, 1, 0)}))-1
		rows, want = append(rows, fmt.Sprintf("(%d),(%d)", first, last)), append(want, fmt.Sprintf("%d|%d", first, last))
		definition, source := fmt.Sprintf("PARTITION p%d VALUES LESS THAN (%d)", i, p.hi), fmt.Sprintf("t PARTITION (p%d)", i)
		if db.dialect == postgresSQL {
			definition, source = fmt.Sprintf("CREATE TABLE p%d PARTITION OF t FOR VALUES FROM (%d) TO (%d)", i, p.lo, p.hi), fmt.Sprint("p", i)
		}
		defined, selects = append(defined, definition), append(selects, "SELECT min(id), max(id) FROM "+source)
	}
	// The time is also fit for a generated column.
	parts, _ := db.expressions(l)
	timeOf, _, _ := strings.Cut(strings.ReplaceAll(parts, "t.id", "id"), " AS ")
	create := fmt.Sprintf("CREATE TABLE t (id bigint PRIMARY KEY, at %s GENERATED ALWAYS AS (%s) STORED) PARTITION BY RANGE (id)", db.timeType, timeOf)
	if db.dialect == postgresSQL {
		create += ";" + strings.Join(defined, ";")
	} else {
		create += " (" + strings.Join(defined, ",") + ")"
	}
	db.query("DROP TABLE IF EXISTS t", create, "INSERT INTO t (id) VALUES "+strings.Join(rows, ","))
	if got := db.query(strings.Join(selects, " UNION ALL ") + " ORDER BY 1"); len(all) != 24 || got != strings.Join(want, "\n") {
		db.Errorf("layout %s has %d partitions, which hold\n%s\nwant\n%s", l, len(all), got, strings.Join(want, "\n"))
	}
}

func TestPartitionsMeet(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	// These zones have skipped a midnight, repeated one, and skipped a day.
	for _, name := range []string{"UTC", "America/Sao_Paulo", "America/Havana", "Pacific/Apia", "Asia/Kathmandu"} {
		zone := testkit.Must(time.LoadLocation(name))
		from, to := time.Date(2011, 1, 1, 12, 0, 0, 0, zone), time.Date(2013, 1, 1, 12, 0, 0, 0, zone)
		for _, l := range someLayouts(random) {
			unit := testkit.Must(parseCalendarUnit([]string{"day", "month", "year"}[random.IntN(3)]))
			all := testkit.Must(unit.partitions(l, from, to, zone))
			if (len(all) > 0) != l.Epoch().Before(to) {
				t.Fatalf("layout %s in %s has %d partitions", l, zone, len(all))
			}
			for i, p := range all {
				// A tick goes to the period in which it ends.
				period := func(id firn.ID) string { return l.Time(id).Add(l.Tick() - 1).In(zone).Format(unit.format) }
				if p.lo >= p.hi || i > 0 && p.lo != all[i-1].hi || period(p.lo) != p.name || period(p.hi-1) != p.name {
					t.Fatalf("layout %s in %s: %v follows %v, and spans %s to %s", l, zone, p, all[max(i-1, 0)], period(p.lo), period(p.hi-1))
				}
			}
		}
	}
}
