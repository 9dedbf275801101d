//go:build !linux

package testserver

import "os/exec"

func confine(*exec.Cmd, bool) {}

// HandOver does nothing, as servers run as this user.
func HandOver(string) error { return nil }
