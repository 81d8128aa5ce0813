package main

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// TestExamples runs the tests that come with the examples. TestMain has put weir on the path.
func TestExamples(t *testing.T) {
	if report, err := exec.Command("weir", "test", filepath.Join("..", "..", "examples")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, report)
	}
}
