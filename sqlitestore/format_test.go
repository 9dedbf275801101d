package sqlitestore_test

import (
	"encoding/json"
	"maps"
	"os"
	"testing"

	"github.com/firnid/firn/internal/testkit"
)

// testdata/format1.db is a store file of format 1. Every release must open it,
// so never edit it.
func TestFormat1Opens(t *testing.T) {
	file, err := os.ReadFile("testdata/format1.db")
	testkit.Check(t, err)
	path := tempPath(t)
	testkit.Check(t, os.WriteFile(path, file, 0o600))
	store := open(t, path)
	got, err := store.List(t.Context(), "")
	testkit.Check(t, err)

	var want map[string]string
	text, err := os.ReadFile("../testdata/format1.json")
	testkit.Check(t, err)
	testkit.Check(t, json.Unmarshal(text, &want))
	if !maps.EqualFunc(got, want, func(a []byte, b string) bool { return string(a) == b }) {
		t.Errorf("records = %s", got)
	}
	testkit.Check(t, store.CompareAndSwap(t.Context(), "space/orders", got["space/orders"], []byte("written")))
}
