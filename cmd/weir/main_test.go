package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"weir": main, "weir-hanging-up": withHangingUp})
}

// TestScripts runs the command as a user does. Set UPDATE=1 to rewrite the files that cmp compares with.
func TestScripts(t *testing.T) {
	areas, err := filepath.Glob(filepath.Join("testdata", "scripts", "*"))
	if err != nil || len(areas) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, area := range areas {
		t.Run(filepath.Base(area), func(t *testing.T) {
			testscript.Run(t, testscript.Params{
				Dir:           area,
				UpdateScripts: os.Getenv("UPDATE") != "",
				Cmds:          map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus, "example": copyExample},
			})
		})
	}
}

// expectStatus is `status N COMMAND...`: exec, for a command that must exit with status N.
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
