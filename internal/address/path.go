package address

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// Variable is the environment variable that holds the command's location.
const Variable = "FIRN_STORE"

// CheckPath refuses what would work as a file's name but cannot be meant as one.
// Such a file would be a private store that repeats the intended store's IDs.
func CheckPath(location string) error {
	switch {
	case strings.TrimSpace(location) == "":
		return errors.New("the store's location is empty: give a URL or the path of a file, or leave out --store and unset " + Variable + " for the default")
	case resemblesServer(location):
		// Any part of it may be a password, so none is repeated.
		return errors.New("the store's location is neither a URL nor a plain path, and if it became a private file IDs would repeat: " +
			"write a server as scheme://host, and start a file's path with ./ or /")
	case strings.HasPrefix(location, "~"), strings.HasPrefix(location, "$"):
		return fmt.Errorf("store %s starts with a %c that no shell has expanded: give the full path", location, location[0])
	}
	return nil
}

// resemblesServer knows drivers' connection strings, addresses and mistyped URLs.
func resemblesServer(location string) bool {
	path := filepath.ToSlash(location)
	if filepath.IsAbs(location) && !strings.HasPrefix(location, "//") || strings.HasPrefix(path, "./") || strings.HasPrefix(path, "../") {
		return false
	}
	scheme, _, noColon := strings.Cut(path, "//")
	_, known := syntaxFor(strings.ToLower(scheme))
	return noColon && known || regexp.MustCompile(`[:@=]|^//|^(tcp|unix)\(|^(localhost|\d+(\.\d+){3})(/|$)`).MatchString(location)
}
