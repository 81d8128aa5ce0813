package host

import (
	"os"
	"syscall"
)

// ownProgram is this very program, even if an upgrade has since replaced its file.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// endsWithParent also ends a child that is in no state to notice that its pipes have closed.
func endsWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// becomeExpendable has the system kill this process before the server when memory runs out. It
// also gives it back its name, which would be "exe". Neither is needed for a pipeline to run.
func becomeExpendable() {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("500"), 0)
	_ = os.WriteFile("/proc/self/comm", []byte("weir-"+Command), 0)
}
