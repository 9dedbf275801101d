package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// inContainer reports whether this is firn's image, which sets the variable.
func inContainer() bool { return os.Getenv("FIRN_CONTAINER") != "" }

const lastingStores = "give a database's or firn server's URL, or mount a directory and name a file in it, as in -v ids:/data -e FIRN_STORE=/data/ids.db"

var errNoDefaultStore = errors.New("a container has no default store, since the next container would repeat its IDs: in FIRN_STORE or --store, " + lastingStores)

// checkLasts refuses a file that would end with the container.
func checkLasts(location string) error {
	if !inContainer() || location == "" || strings.Contains(location, "://") {
		return nil
	}
	path, err := filepath.Abs(location)
	if err != nil {
		return err
	}
	// The file and some of its directories may be still to come.
	resolved, err := filepath.EvalSymlinks(path)
	for err != nil && path != filepath.Dir(path) {
		path = filepath.Dir(path)
		resolved, err = filepath.EvalSymlinks(path)
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return fmt.Errorf("finding out whether the store outlasts this container: %w", err)
	}
	if fleeting(resolved, string(mounts)) {
		// The location is not repeated: a mistyped URL may have a password.
		return errors.New("the store is a file that would be lost with this container, and the next one would repeat its IDs: " + lastingStores)
	}
	return nil
}

// fleeting reports whether path is in the container's own layer, in memory or in a
// Kubernetes emptyDir. In Linux's list of mounts, the fourth field is what is mounted,
// the fifth is where, with four characters in octal, and the type follows a dash.
func fleeting(path, mounts string) bool {
	path = strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(path)
	longest, lost := len("/")+1, true // the root is the container's own layer
	for line := range strings.Lines(mounts) {
		if fields := strings.Fields(line); len(fields) > 4 && len(fields[4]) >= longest && strings.HasPrefix(path+"/", fields[4]+"/") {
			longest = len(fields[4])
			lost = strings.Contains(line, " - tmpfs ") || strings.Contains(line, " - ramfs ") || strings.Contains(fields[3], "kubernetes.io~empty-dir")
		}
	}
	return lost
}
