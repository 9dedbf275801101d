package sqlitestore_test

import (
	"bytes"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/testkit"
	"github.com/firnid/firn/sqlitestore"
	"github.com/firnid/firn/sqlstore"
	"github.com/firnid/firn/storetest"
)

func tempPath(tb testing.TB) string { return filepath.Join(tb.TempDir(), "ids.db") }

func open(tb testing.TB, path string) *sqlitestore.Store {
	tb.Helper()
	store, err := sqlitestore.Open(tb.Context(), path)
	testkit.Check(tb, err)
	tb.Cleanup(func() { store.Close() })
	return store
}

// closedStore makes a store at path that holds n records.
func closedStore(tb testing.TB, path string, n int) {
	tb.Helper()
	store := open(tb, path)
	for i := range n {
		testkit.Check(tb, store.CompareAndSwap(tb.Context(), fmt.Sprint("slot/a/", i), nil, bytes.Repeat([]byte("v"), 200)))
	}
	testkit.Check(tb, store.Close())
}

func mentions(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("error %v does not mention %q", err, word)
		}
	}
}

func onlyFile(t *testing.T, path string) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	testkit.Check(t, err)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.Name() == filepath.Base(path)+"-witness" })
	if len(entries) != 1 || entries[0].Name() != filepath.Base(path) {
		t.Errorf("the directory holds %v, want only %q", entries, filepath.Base(path))
	}
}

func execSQL(t *testing.T, path, query string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	testkit.Check(t, err)
	defer db.Close()
	_, err = db.Exec(query)
	testkit.Check(t, err)
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) firn.Store { return open(t, tempPath(t)) })
}

func TestPathsAreLiteral(t *testing.T) {
	names := []string{"a b.db", "a#b.db", "100%.db", "a%2Fb%00.db", "a&b=c;d.db", "é雪.db", "new/dir #1/ids.db"}
	if runtime.GOOS != "windows" {
		names = append(names, "a?mode=memory", "file::memory:", "./:memory:", `C:\ids.db`, "C:/ids.db", "a?b/c.db")
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			closedStore(t, name, 1)
			onlyFile(t, name)
			value, err := open(t, name).Get(t.Context(), "slot/a/0")
			if err != nil || value == nil {
				t.Errorf("Get after reopening = %q, %v", value, err)
			}
		})
	}
}

func TestOpenRefusesPaths(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	testkit.Check(t, os.WriteFile("file", []byte("x"), 0o600))
	for path, want := range map[string]string{
		"":            "give the path of a file",
		":memory:":    "give the path of a file",
		dir:           "is a directory",
		"new/":        "is a directory",
		"file/ids.db": "use a path in a writable directory",
		"nul\x00.db":  "use a path in a writable directory",
	} {
		_, err := sqlitestore.Open(t.Context(), path)
		mentions(t, err, filepath.Base(path)[1:], want)
	}
	onlyFile(t, "file")
}

func TestOpenRefusesDamage(t *testing.T) {
	const page = 4096
	source := tempPath(t)
	closedStore(t, source, 100)
	sound, err := os.ReadFile(source)
	testkit.Check(t, err)
	execSQL(t, source, "DROP TABLE firn_records")
	dropped, err := os.ReadFile(source)
	testkit.Check(t, err)
	overwrite := func(at, n int, with byte) []byte {
		damaged := bytes.Clone(sound)
		copy(damaged[at:], bytes.Repeat([]byte{with}, n))
		return damaged
	}

	type damage struct {
		content []byte
		want    string
	}
	tests := map[string]damage{
		"empty":              {nil, "is empty"},
		"one byte":           {sound[:1], "truncated"},
		"text":               {[]byte("id,name\n1,a\n"), "not a database"},
		"a page of text":     {bytes.Repeat([]byte("text"), page/4), "not a database"},
		"no header":          {overwrite(0, 100, 0), "not a database"},
		"no table":           {dropped, "not a firn store"},
		"less a byte":        {sound[:len(sound)-1], "truncated"},
		"less half a page":   {sound[:len(sound)-page/2], "damaged"},
		"less a page":        {sound[:len(sound)-page], "damaged"},
		"first page only":    {sound[:page], "damaged"},
		"overwritten schema": {overwrite(100, page-100, 0xff), "damaged"},
	}
	for at := page; at < len(sound); at += page {
		tests[fmt.Sprint("zeroed page at ", at)] = damage{overwrite(at, page, 0), "damaged"}
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			testkit.Check(t, os.WriteFile(path, test.content, 0o600))
			_, err := sqlitestore.Open(t.Context(), path)
			mentions(t, err, path, "restore it from a backup")
			if err != nil && !strings.Contains(strings.TrimPrefix(err.Error(), "store "+path), test.want) {
				t.Errorf("error %v does not give the cause %q", err, test.want)
			}
			after, err := os.ReadFile(path)
			testkit.Check(t, err)
			if !bytes.Equal(after, test.content) {
				t.Error("Open changed the file")
			}
			onlyFile(t, path)
		})
	}
}

func TestOpenRefusesOrphanedLog(t *testing.T) {
	path := tempPath(t)
	testkit.Check(t, os.WriteFile(path+"-wal", []byte("log"), 0o600))
	_, err := sqlitestore.Open(t.Context(), path)
	mentions(t, err, path, "is missing", "put the file back")
	onlyFile(t, path+"-wal")
}

func TestOpensApplicationDatabase(t *testing.T) {
	path := tempPath(t)
	db, err := sql.Open("sqlite", path)
	testkit.Check(t, err)
	defer db.Close()
	theirs, err := sqlstore.Open(t.Context(), db, sqlstore.SQLite, sqlstore.Options{})
	testkit.Check(t, err)
	defer theirs.Close()
	testkit.Check(t, theirs.CompareAndSwap(t.Context(), "a", nil, []byte("1")))
	testkit.Check(t, open(t, path).CompareAndSwap(t.Context(), "a", []byte("1"), []byte("2")))
}

func TestNewStoreUsesWriteAheadLog(t *testing.T) {
	path := tempPath(t)
	testkit.Check(t, open(t, path).CompareAndSwap(t.Context(), "a", nil, []byte("v")))
	_, err := os.Stat(path + "-wal")
	testkit.Check(t, err)
}

func TestReadingWritesNothing(t *testing.T) {
	path := tempPath(t)
	closedStore(t, path, 1)
	before, err := os.ReadFile(path)
	testkit.Check(t, err)
	store := open(t, path)
	_, err = store.List(t.Context(), "")
	testkit.Check(t, err)
	testkit.Check(t, store.Close())
	after, err := os.ReadFile(path)
	testkit.Check(t, err)
	if !bytes.Equal(before, after) {
		t.Error("the file changed")
	}
}

func TestClose(t *testing.T) {
	store := open(t, tempPath(t))
	testkit.Check(t, store.Close())
	testkit.Check(t, store.Close())
	_, err := store.Get(t.Context(), "a")
	mentions(t, err, "closed")
}

func BenchmarkWrite(b *testing.B) {
	store := open(b, tempPath(b))
	for b.Loop() {
		_, err := increment(b.Context(), store)
		testkit.Check(b, err)
	}
}

func BenchmarkConcurrentWrites(b *testing.B) {
	store := open(b, tempPath(b))
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		key := rand.Text()
		for old := []byte(nil); pb.Next(); old = []byte("v") {
			if err := store.CompareAndSwap(b.Context(), key, old, []byte("v")); err != nil {
				b.Error(err)
			}
		}
	})
}

func BenchmarkShortUse(b *testing.B) {
	path := tempPath(b)
	closedStore(b, path, 2)
	for b.Loop() {
		store, err := sqlitestore.Open(b.Context(), path)
		testkit.Check(b, err)
		_, err = store.List(b.Context(), "slot/a/")
		testkit.Check(b, err)
		for range 2 {
			_, err = increment(b.Context(), store)
			testkit.Check(b, err)
		}
		testkit.Check(b, store.Close())
	}
}
