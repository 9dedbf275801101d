package anystore

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/firnid/firn/internal/address"
)

const variable = address.Variable

// Default returns the location to use without --store: FIRN_STORE if it is
// set, even to nothing, or else the store of this host's firn service, and
// without one a file in the user's state directory.
func Default() (string, error) {
	if location, set := os.LookupEnv(variable); set {
		return location, nil
	}
	own, err := stateFile(runtime.GOOS)
	// The service itself has its own file for a default, and cannot read its settings.
	if s := (service{root: "/"}); runtime.GOOS == "linux" && own != serviceFile && len(s.units()) > 0 {
		return s.store(own)
	}
	return own, err
}

// stateFile never falls back on a cache, temporary or working directory: a
// store that is cleaned away, or that differs from run to run, repeats IDs.
func stateFile(goos string) (string, error) {
	base, below := "HOME", ".local/state"
	switch {
	case goos == "windows":
		base, below = "LocalAppData", ""
	case goos == "darwin":
		below = "Library/Application Support"
	case filepath.IsAbs(os.Getenv("XDG_STATE_HOME")): // XDG says to ignore a relative one
		base, below = "XDG_STATE_HOME", ""
	}
	dir := os.Getenv(base)
	if !filepath.IsAbs(dir) {
		return "", fmt.Errorf("there is no default store, because %s is not set to an absolute path: give --store or set %s", base, variable)
	}
	return filepath.Join(dir, below, "firn", "ids.db"), nil
}
