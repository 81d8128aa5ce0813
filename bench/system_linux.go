package main

import (
	"os"
	"runtime/debug"
	"syscall"
)

// settle keeps one contender's unwritten pages from slowing the next. It also
// shrinks this process, whose size a child's peak would otherwise start from.
func settle() {
	syscall.Sync()
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // without it, peaks may be overstated
}

func peakMemory(p *os.ProcessState) int64 { return p.SysUsage().(*syscall.Rusage).Maxrss << 10 }
