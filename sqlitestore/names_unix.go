//go:build unix

package sqlitestore

import (
	"os"
	"strings"
	"syscall"
)

const noFollow = syscall.O_NOFOLLOW

// hardLinked reports whether the file at path has another name.
func hardLinked(path string) bool {
	var stat syscall.Stat_t
	return syscall.Stat(path, &stat) == nil && stat.Nlink > 1
}

// mounted reports whether Linux lists path as a mount point. The fifth field of
// the list has them, with four characters in octal.
func mounted(path string) bool {
	mounts, _ := os.ReadFile("/proc/self/mountinfo") // Other systems have none.
	path = strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(path)
	for line := range strings.Lines(string(mounts)) {
		if fields := strings.SplitN(line, " ", 6); len(fields) == 6 && fields[4] == path {
			return true
		}
	}
	return false
}
