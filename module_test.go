package weir_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// The example is copied into a module of its own, which cannot import what is internal.
func TestACommandInAnotherModule(t *testing.T) {
	if testing.Short() {
		t.Skip("it links a program")
	}
	dir := t.TempDir()
	here, err := os.Getwd()
	requirements, modErr := os.ReadFile("go.mod")
	sums, sumErr := os.ReadFile("go.sum")
	const module = "github.com/weir-stream/weir"
	mod := strings.Replace(string(requirements), module, "example.com/billing", 1) + "require " + module + " v0.0.0\nreplace " + module + " => " + strconv.Quote(here) + "\n"
	if err := errors.Join(err, modErr, sumErr, os.CopyFS(dir, os.DirFS(filepath.Join("examples", "own-command"))),
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte(mod), 0o666),
		os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o666)); err != nil {
		t.Fatal(err)
	}
	expect := func(want string, command ...string) {
		t.Helper()
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir = dir
		if got, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(got), want) {
			t.Fatalf("%s: %v; want %q in:\n%s", cmd, err, want, got)
		}
	}
	billing := filepath.Join(dir, "billing.exe")
	expect("", "go", "build", "-ldflags=-w", "-o", billing)
	expect(`{"account":"a-1","gigabytes":2.1,"billable":0.3}`, billing, "run", "allowance.yaml", "--state", "state")
	expect(`"key":{"account":"a-1"},"value":{"used":6.3}`, billing, "state", "get", "allowance", "a-1", "--state", "state")
	expect("free: a number; required", billing, "explain", "allowance")
	expect("The fields that name an account.", billing, "schema")
}
