package csvfill

import (
	"encoding/hex"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/internal/testserver"
)

// notesAsSQL returns rows whose number is their day of the year, and whose notes are hard to export.
func notesAsSQL(fromHex string) (values string, count int) {
	notes := []string{"plain", `"rush order`, `pipe 12"`, "two\nlines", "a\ttab", `C:\`, `"so", he said`, "a\r\nb", "ends\n", `\N`}
	var rows []string
	for i, note := range notes {
		rows = append(rows, fmt.Sprintf("(%d, "+fromHex+", '2019-01-%02d 08:00:00.25', '2019-02-01')", i+1, hex.EncodeToString([]byte(note)), i+1))
	}
	return strings.Join(rows, ", "), len(notes)
}

// checkExport expects each row to get its own number, or with the quoting unstated, a refusal that names it.
func checkExport(t *testing.T, export string, rows int, opts Options) {
	t.Helper()
	stated := opts.Quoting
	for _, opts.Quoting = range []Quoting{stated, 0} {
		got, err := fillWith(export, opts)
		if err != nil && opts.Quoting == 0 && stated != CSV && strings.Contains(err.Error(), "--quoting "+Quotings()[stated-1]+" ") {
			continue
		}
		numbered := strings.NewReplacer("\t", ",", `"`, "").Replace("\n" + got)
		for n := 1; n <= rows; n++ {
			if !strings.Contains(numbered, fmt.Sprintf("\n%d,%d,", n, n)) {
				t.Fatalf("%+v: row %d lacks its ID in %q, %v", opts, n, got, err)
			}
		}
	}
}

func TestWhatPostgreSQLWrites(t *testing.T) {
	server := testserver.For(t, testserver.Postgres)
	values, rows := notesAsSQL(`convert_from('\x%s', 'UTF8')`)
	testkit.Must(server.Exec("CREATE TABLE t (n int, note text, made_at timestamptz, paid_at date); INSERT INTO t VALUES " + values))
	for _, style := range []string{"ISO", "Postgres, MDY", "Postgres, DMY", "German"} {
		for format, opts := range map[string]Options{
			"":              {Column: "3", NoHeader: true, Quoting: Backslash},
			"DELIMITER ','": {Column: "3", NoHeader: true, Quoting: Backslash},
			"CSV":           {Column: "3", NoHeader: true, Quoting: CSV},
			"CSV HEADER":    {Column: "made_at", Quoting: CSV},
		} {
			psql := exec.CommandContext(t.Context(), "psql", "-Xq", server.URL(), "-c", "SET timezone = 'America/New_York'; SET datestyle = '"+style+"'", "-c", `\copy t TO STDOUT `+format)
			checkExport(t, string(testkit.Must(psql.Output())), rows, opts)
		}
	}
}

func TestWhatMySQLWrites(t *testing.T) {
	server := testserver.For(t, testserver.MySQL)
	values, rows := notesAsSQL("x'%s'")
	testkit.Must(server.Exec("CREATE TABLE t (n int, note text, made_at datetime(6), paid_at date); INSERT INTO t VALUES " + values))
	host, port, _ := net.SplitHostPort(server.Addr)
	mysql := func(args ...string) string {
		args = append([]string{"--no-defaults", "-h", host, "-P", port, "-u", "root", "--batch", "test"}, args...)
		return string(testkit.Must(exec.CommandContext(t.Context(), "mysql", args...).Output()))
	}
	checkExport(t, mysql("-e", "SELECT * FROM t"), rows, Options{Column: "made_at", Quoting: Backslash})
	checkExport(t, mysql("-Ne", "SELECT * FROM t"), rows, Options{Column: "3", NoHeader: true, Quoting: Backslash})
	checkExport(t, mysql("--raw", "-e", "SELECT * FROM t WHERE n <= 3"), 3, Options{Column: "made_at", Quoting: Backslash})
	for fields, quoting := range map[string]Quoting{`TERMINATED BY '\t'`: Backslash, `TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"'`: CSVBackslash} {
		// The server writes into its own folder, and reads the file back.
		name := fmt.Sprint("export", quoting)
		export := mysql("-Ne", fmt.Sprintf("SELECT * FROM t INTO OUTFILE '%s' FIELDS %s; SELECT HEX(LOAD_FILE(CONCAT(@@datadir, 'test/%[1]s')))", name, fields))
		checkExport(t, string(testkit.Must(hex.DecodeString(strings.TrimSpace(export)))), rows, Options{Column: "3", NoHeader: true, Quoting: quoting})
	}
}
