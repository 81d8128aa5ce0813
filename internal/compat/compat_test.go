//go:build linux

// Package compat_test holds Weir to its promise that state stored by a release
// opens, whole, in every later one. README.md says how to add to it.
package compat_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weir-stream/weir"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// lastReleased is the newest state format that a release has written.
const lastReleased = 1

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"weir": func() { os.Exit(weir.Main(goComponents...)) }})
}

func testsOf(format int) string    { return filepath.Join("testdata", fmt.Sprint("format-", format)) }
func fixturesOf(format int) string { return filepath.Join(testsOf(format), "stored") }

func TestReleasedStateGoesOn(t *testing.T) {
	for format := 1; format <= lastReleased; format++ {
		t.Run(fmt.Sprint("format-", format), func(t *testing.T) {
			tests := params(t, format)
			tests.Dir = testsOf(format)
			testscript.Run(t, tests)
		})
	}
}

// TestStoreFixtures runs the recipes that have no fixture yet. It is for a checkout of the release.
func TestStoreFixtures(t *testing.T) {
	if os.Getenv("WEIR_STORE_FIXTURES") == "" {
		t.Skip("WEIR_STORE_FIXTURES is not set")
	}
	recipes := params(t, lastReleased)
	for _, recipe := range must.Get(filepath.Glob(filepath.Join(fixturesOf(lastReleased), "*.txtar")))(t) {
		if !exists(strings.TrimSuffix(recipe, ".txtar") + ".zip") {
			recipes.Files = append(recipes.Files, recipe)
		}
	}
	// State holds absolute paths, which should say nothing of the machine.
	recipes.WorkdirRoot = "/tmp/weir-fixtures"
	must.Succeed(t, os.Mkdir(recipes.WorkdirRoot, 0o777))
	t.Cleanup(func() { must.Succeed(t, os.RemoveAll(recipes.WorkdirRoot)) })
	testscript.Run(t, recipes)
}

func params(t *testing.T, format int) testscript.Params {
	dir := must.Get(filepath.Abs(fixturesOf(format)))(t)
	return testscript.Params{Setup: setUp, Condition: hasCondition, Cmds: map[string]func(*testscript.TestScript, bool, []string){
		"store":  func(ts *testscript.TestScript, _ bool, _ []string) { store(ts, filepath.Join(dir, ts.Name()+".zip")) },
		"unpack": func(ts *testscript.TestScript, _ bool, args []string) { unpack(ts, filepath.Join(dir, args[0]+".zip")) },
		"status": status, "edit": edit, "append": appendFile, "await": await, "rows": rows,
		"start": start, "halt": halt, "kafka": kafka, "request": request,
	}}
}

// store is `store`: it packs the working folder as a new fixture.
func store(ts *testscript.TestScript, path string) {
	ts.Check(os.RemoveAll(ts.Getenv("TMPDIR")))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	ts.Check(err)
	archive := zip.NewWriter(file)
	ts.Check(errors.Join(archive.AddFS(os.DirFS(ts.Getenv("WORK"))), archive.Close(), file.Close()))
}

// unpack is `unpack NAME`: it adds a fixture's files to the working folder.
func unpack(ts *testscript.TestScript, path string) {
	archive, err := zip.OpenReader(path)
	ts.Check(err)
	defer archive.Close()
	ts.Check(os.CopyFS(ts.MkAbs("."), archive))
	for _, file := range archive.File {
		ts.Check(os.Chtimes(ts.MkAbs(file.Name), file.Modified, file.Modified))
	}
}

// status is `status N[,N...] COMMAND...`: exec, for a command that must exit with such a status.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if !slices.Contains(strings.Split(args[0], ","), strconv.Itoa(got)) {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// edit is `edit FILE OLD NEW`: it replaces text that the file has once. In NEW, \n is a line end.
func edit(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if count := strings.Count(text, args[1]); count != 1 {
		ts.Fatalf("%s has %q %d times", args[0], args[1], count)
	}
	text = strings.Replace(text, args[1], strings.ReplaceAll(args[2], `\n`, "\n"), 1)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o666))
}

// appendFile is `append FILE MORE`: it adds the file MORE to the end of FILE.
func appendFile(ts *testscript.TestScript, _ bool, args []string) {
	file, err := os.OpenFile(ts.MkAbs(args[0]), os.O_WRONLY|os.O_APPEND, 0)
	ts.Check(err)
	_, err = file.WriteString(ts.ReadFile(args[1]))
	ts.Check(errors.Join(err, file.Close()))
}

// await is `await FILE [TEXT]`: it waits until the file exists and has the text.
func await(ts *testscript.TestScript, _ bool, args []string) {
	eventually(ts, strings.Join(args, " "), func() bool {
		text, err := os.ReadFile(ts.MkAbs(args[0]))
		return err == nil && strings.Contains(string(text), strings.Join(args[1:], " "))
	})
}

func eventually(ts *testscript.TestScript, what string, holds func() bool) {
	for deadline := time.Now().Add(must.Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting for %s", what)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
