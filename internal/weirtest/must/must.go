// Package must ends a test at the first thing that goes wrong.
package must

import (
	"testing"
	"time"
)

// Patience is how long a test waits for anything. It is long because the machine may be busy.
const Patience = 2 * time.Minute

// Succeed takes a call's error.
func Succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Get takes a call's two results, as in must.Get(os.ReadFile(name))(t).
func Get[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Succeed(t, err)
		return v
	}
}

// Eventually waits for a condition, unless the test fails meanwhile.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) || t.Failed() {
			t.Fatal("gave up waiting: " + what)
		}
	}
}
