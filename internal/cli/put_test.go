package cli

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/firnid/firn/internal/anystore"
)

// put KEY VALUE adds a record to the store.
func put(t *testing.T) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		store, err := anystore.OpenExisting(t.Context(), ts.Getenv("FIRN_STORE"))
		ts.Check(err)
		defer store.Close()
		ts.Check(store.CompareAndSwap(t.Context(), args[0], nil, []byte(args[1])))
	}
}
