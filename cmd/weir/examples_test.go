package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var examples = filepath.Join("..", "..", "examples")

// copyExample is `example NAME`, which puts that example's files in a script's folder, in place of any earlier one's pipeline.
func copyExample(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range []string{"pipeline.yaml", "pipeline.test.yaml"} {
		ts.Check(os.RemoveAll(ts.MkAbs(name)))
	}
	ts.Check(os.CopyFS(ts.MkAbs("."), os.DirFS(filepath.Join(examples, args[0]))))
}

// TestExamples runs the tests that come with the examples. TestMain has put weir on the path.
func TestExamples(t *testing.T) {
	if report, err := exec.Command("weir", "test", examples).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, report)
	}
}
