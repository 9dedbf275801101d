package anystore

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/firnid/firn/internal/address"
)

// Name returns a location without its credentials and settings: a file's full
// path, or a URL's scheme, hosts, database and prefix. Of a location that
// [Open] would refuse, it shows nothing.
func Name(location string) string {
	if !strings.Contains(location, "://") {
		if address.CheckPath(location) != nil {
			return ""
		}
		path, _ := filepath.Abs(location) // Open reports the failure
		return path
	}
	a, err := address.Parse(location)
	switch {
	case err != nil:
		return ""
	case a.Prefix != "" && a.Socket != "":
		return a.String() + "&prefix=" + a.Prefix
	case a.Prefix != "":
		return a.String() + "?prefix=" + a.Prefix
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

// Redacted returns what a log may show of a location: a file's path, or of a URL
// only the scheme, since the rest may hold a password.
func Redacted(location string) string {
	shown, _, _ := strings.Cut(location, "://")
	return shown
}
