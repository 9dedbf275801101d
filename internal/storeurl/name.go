package storeurl

import (
	"os"
	"path/filepath"
	"strings"
)

// Name returns a location without its credentials and settings: a file's full
// path, or a URL's scheme, hosts, database and prefix. Of a location that
// [Open] would refuse, it shows nothing.
func Name(location string) string {
	if !strings.Contains(location, "://") {
		if checkPath(location) != nil {
			return ""
		}
		path, _ := filepath.Abs(location) // Open reports the failure
		return path
	}
	a, err := parse(location)
	switch {
	case err != nil:
		return ""
	case a.prefix != "":
		return a.String() + "?prefix=" + a.prefix
	}
	return a.String()
}

// Same reports whether two locations are seen to be one store. It cannot know
// two names of one host.
func Same(a, b string) bool {
	fileA, errA := os.Stat(a)
	fileB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(fileA, fileB) || Name(a) != "" && Name(a) == Name(b)
}
