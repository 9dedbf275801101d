package anystore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/firnid/firn/internal/address"
)

// As deploy/firn.service has them.
const (
	serviceSettings = "/etc/default/firn"
	serviceFile     = "/var/lib/firn/ids.db"
)

// A service is firn's systemd service, in the file system under root.
type service struct{ root string }

// units returns the service's unit files and drop-ins. With none, it is not installed.
func (s service) units() (paths []string) {
	for _, dir := range []string{"etc", "lib", "usr/lib"} {
		for _, name := range []string{"firn.service", "firn.service.d/*.conf"} {
			found, _ := filepath.Glob(filepath.Join(s.root, dir, "systemd/system", name)) // the pattern is sound
			paths = append(paths, found...)
		}
	}
	return paths
}

// store returns the service's store, for a user whose default would otherwise be the file own.
func (s service) store(own string) (string, error) {
	if _, err := os.Stat(own); err == nil {
		return "", fmt.Errorf("this host has the firn service, but you also have the store %s, and either would repeat the other's IDs: "+
			"choose one with --store or %s, or rename %s if you no longer need it", own, variable, filepath.Dir(own))
	}
	location, err := s.location()
	if err == nil && !strings.Contains(location, "://") {
		// A file that root created would be closed to the service, so only the service creates it.
		location = filepath.Join(s.root, location)
		if _, err = os.Stat(location); errors.Is(err, fs.ErrNotExist) {
			err = errors.New(`it has not made its file yet: run "sudo systemctl start firn"`)
		}
	}
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("only root can reach it (%w): use sudo, get IDs from the server", err)
	}
	if err != nil {
		return "", fmt.Errorf("this host's default store is the firn service's, but %w, or name a store with --store or %s", err, variable)
	}
	return location, nil
}

// location reads the service's settings. It refuses what it might read otherwise than systemd does.
func (s service) location() (string, error) {
	for _, unit := range s.units() {
		text, err := os.ReadFile(unit)
		if err != nil {
			return "", err
		}
		if regexp.MustCompile(`(?m)^[^#;\n]*(` + variable + `|--store)`).Match(text) {
			return "", fmt.Errorf("%s names it: set %s in %s instead", unit, variable, serviceSettings)
		}
	}
	text, err := os.ReadFile(filepath.Join(s.root, serviceSettings))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	settings := regexp.MustCompile(`(?m)^[ \t]*`+variable+`[ \t]*=(.*)`).FindAllSubmatch(text, -1)
	if settings == nil {
		return serviceFile, nil
	}
	last := strings.TrimSpace(string(settings[len(settings)-1][1]))
	value := regexp.MustCompile(`^(?:'([^']+)'|"([^"\\]+)"|([^'"\\][^\\]*))$`).FindStringSubmatch(last)
	if value == nil {
		return "", fmt.Errorf("%s in %s is empty, or has backslashes or mixed quotes: write it on one line, in single quotes", variable, serviceSettings)
	}
	location := strings.Join(value[1:], "")
	if !strings.Contains(location, "://") {
		return location, address.CheckPath(location)
	}
	return location, nil
}
