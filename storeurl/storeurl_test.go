package storeurl_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/storeurl"
	"github.com/firnid/firn/storeurl/firnurl"
	"github.com/firnid/firn/storeurl/sqliteurl"
)

func TestAKindLinksOnlyItsOwnClient(t *testing.T) {
	clients := map[string]string{
		"./postgresurl": "github.com/jackc/pgx/v5", "./mysqlurl": "github.com/go-sql-driver/mysql", "./redisurl": "github.com/redis/go-redis/v9",
		"./etcdurl": "go.etcd.io/etcd/client/v3", "./zkurl": "github.com/go-zookeeper/zk", "./sqliteurl": "modernc.org/sqlite",
	}
	modules := func(pkg string) []string {
		list := testkit.Must(exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}", pkg).Output())
		return strings.Fields(string(list))
	}
	for _, pkg := range []string{".", "./firnurl"} {
		if linked := modules(pkg); len(linked) > 0 {
			t.Errorf("%s links %v", pkg, linked)
		}
	}
	for pkg := range clients {
		linked := modules(pkg)
		for owner, client := range clients {
			if got := slices.Contains(linked, client); got != (owner == pkg) {
				t.Errorf("%s links %s: %v", pkg, client, got)
			}
		}
	}
}

func TestAMissingKindIsNamed(t *testing.T) {
	for location, pkg := range map[string]string{
		"postgresql://:SECRET@127.0.0.1/ids": "postgresurl", "mariadb://127.0.0.1/ids": "mysqlurl", "valkeys://127.0.0.1": "redisurl",
		"etcd://127.0.0.1": "etcdurl", "zk://127.0.0.1": "zkurl", "firn://:SECRET@127.0.0.1": "firnurl", filepath.Join(t.TempDir(), "ids.db"): "sqliteurl",
	} {
		_, err := storeurl.Open(t.Context(), location, storeurl.Kind{})
		want := `import "github.com/firnid/firn/storeurl/` + pkg + `", and pass ` + pkg + ".Kind()"
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v, want %s", location, err, want)
		}
		testkit.Must(os.Stat(pkg))
	}
}

func TestFile(t *testing.T) {
	path, kinds := filepath.Join(t.TempDir(), "ids.db"), []storeurl.Kind{firnurl.Kind(), sqliteurl.Kind()}
	if store, err := storeurl.OpenExisting(t.Context(), path, kinds...); store != nil || !errors.Is(err, storeurl.ErrMissing) {
		t.Errorf("a missing file gave %v, %v", store, err)
	}
	store := testkit.Must(storeurl.Open(t.Context(), path, kinds...))
	defer store.Close()
	if _, ok := store.(firn.HistoryStore); !ok {
		t.Error("the store has no history")
	}
}
