package sqlitestore

import (
	"os"
	"syscall"
)

const noFollow = 0

// hardLinked reports whether the file at path has another name. Here, closing a
// file drops no locks but its own.
func hardLinked(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var info syscall.ByHandleFileInformation
	return syscall.GetFileInformationByHandle(syscall.Handle(f.Fd()), &info) == nil && info.NumberOfLinks > 1
}

// mounted is false, as Windows mounts only directories.
func mounted(string) bool { return false }
