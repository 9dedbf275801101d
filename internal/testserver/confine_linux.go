package testserver

import (
	"os"
	"os/exec"
	"syscall"
)

// nobody is who servers run as in place of root, which PostgreSQL refuses.
const nobody = 65534

// confine makes cmd die with this process, and run unprivileged if asked.
func confine(cmd *exec.Cmd, unprivileged bool) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if unprivileged && os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
}

// HandOver gives path to the user that servers run as.
func HandOver(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}
