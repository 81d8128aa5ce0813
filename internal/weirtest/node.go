package weirtest

import (
	"bytes"
	"os"
	"os/exec"
	"testing"
)

// Node runs a Node program that is a reference for Weir's results, and returns
// what it prints. The test is skipped unless WEIR_TEST_NODE is set, as it is by
// `make test-js`, which installs the packages in tools/package.json.
func Node(t *testing.T, input string, args ...string) string {
	t.Helper()
	if os.Getenv("WEIR_TEST_NODE") == "" {
		t.Skip("this compares with Node; run it with `make test-js`")
	}
	var stderr bytes.Buffer
	cmd := exec.Command("node", args...)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), "TZ=UTC"), bytes.NewReader([]byte(input)), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("node: %v\n%s", err, &stderr)
	}
	return string(output)
}
