//go:build !linux

package engine

func yieldCore() {}
