//go:build !linux

package host

import (
	"os"
	"syscall"
)

func ownProgram() (string, error) { return os.Executable() }

func endsWithParent() *syscall.SysProcAttr { return nil }

func becomeExpendable() {}
