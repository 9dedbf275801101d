package spaces

import (
	"github.com/firnid/firn"
	"github.com/firnid/firn/internal/memstore"
)

// Rehearse returns what do gives on an empty store in memory. Before a step
// that cannot be undone, such as creating a store or a definition, it shows
// whether the rest would be refused.
func Rehearse(do func(firn.Store) error) error { return do(memstore.New()) }
