//go:build linux

package doctest

import (
	"os"
	"strings"
	"testing"

	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/sqlstore"
)

func TestTablesAreThoseThatFirnCreates(t *testing.T) {
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	manual := oneLine(string(testkit.Must(os.ReadFile(inCheckout("docs/stores.md")))))
	for _, dialect := range []sqlstore.Dialect{sqlstore.Postgres, sqlstore.MySQL} {
		if ddl := oneLine(testkit.Must(sqlstore.DDL(dialect, ""))); !strings.Contains(manual, ddl) {
			t.Errorf("docs/stores.md lacks %s", ddl)
		}
	}
}
