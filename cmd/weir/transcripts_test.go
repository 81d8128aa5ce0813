package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	// A transcript is a page's blocks with a title, which are files to save, and its console blocks.
	transcriptBlock = regexp.MustCompile("(?ms)^```(?:console|\\w+ title=\"([^\"]+)\")\n(.*?)^```$")
	prompt          = regexp.MustCompile(`(?m)^\$ `)
	exitLine        = regexp.MustCompile(`(?m)^exit status (\d+)\n`)
)

// An exchange is a command, and the output that the page shows for it.
type exchange struct{ command, shown string }

// transcript returns one shell script for a page, which follows each command's output with its exit status.
func transcript(page string) (script string, exchanges []exchange) {
	script = "report() { status=$?; echo \"exit status $status\"; return $status; }\n"
	for _, block := range transcriptBlock.FindAllStringSubmatch(page, -1) {
		if file := block[1]; file != "" {
			script += fmt.Sprintf("mkdir -p %s\ncat > %s <<'END OF FILE'\n%sEND OF FILE\n", filepath.Dir(file), file, block[2])
			continue
		}
		for _, typed := range prompt.Split(block[2], -1)[1:] {
			command, shown, _ := strings.Cut(typed, "\n")
			exchanges = append(exchanges, exchange{command, shown})
			script += command + "\nreport\n"
		}
	}
	return script, exchanges
}

// matches reports whether output is what the page shows, where ... stands for any text. A page need show none.
func (e exchange) matches(output string) bool {
	pattern := strings.NewReplacer(`\.\.\.`+"\n", `.*`, `\.\.\.`, `.*`).Replace(regexp.QuoteMeta(e.shown))
	return e.shown == "" || regexp.MustCompile(`(?s)^`+pattern+`$`).MatchString(output)
}

func TestTranscriptsInTheManualAreTrue(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no shell")
	}
	for page, text := range manual() {
		script, exchanges := transcript(text)
		if len(exchanges) == 0 && page != "docs/tutorial.md" && !strings.HasPrefix(page, "docs/guides/") {
			continue
		}
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			shell := exec.Command("sh", "-c", script)
			shell.Dir = t.TempDir()
			if err := os.CopyFS(filepath.Join(shell.Dir, "examples"), os.DirFS(examples)); err != nil {
				t.Fatal(err)
			}
			all, _ := shell.CombinedOutput() // each command's status is judged below
			outputs, statuses := exitLine.Split(string(all), -1), exitLine.FindAllStringSubmatch(string(all), -1)
			if len(exchanges) == 0 || len(statuses) != len(exchanges) {
				t.Fatalf("%d of %d commands ran:\n%s", len(statuses), len(exchanges), all)
			}
			for i, e := range exchanges {
				statusShown := i+1 < len(exchanges) && exchanges[i+1].command == "echo $?"
				if status := statuses[i][1]; status != "0" && !statusShown || !e.matches(outputs[i]) {
					t.Errorf("$ %s\nexited with %s and wrote\n%sThe page shows\n%s", e.command, status, outputs[i], e.shown)
				}
			}
		})
	}
}

// productSource returns the Go that makes Weir's messages, with text that is continued over lines joined up.
func productSource() string {
	var source strings.Builder
	internal := os.DirFS(filepath.Join(repository, "internal"))
	_ = fs.WalkDir(internal, ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			source.Write(must(fs.ReadFile(internal, path)))
		}
		return err
	})
	return regexp.MustCompile(`" ?\+\s+"`).ReplaceAllString(source.String(), "")
}

func TestTroubleshootingQuotesRealMessagesAndEveryReason(t *testing.T) {
	page, source := manual()["docs/troubleshooting.md"], productSource()
	messages := regexp.MustCompile(`(?m)^\| "(.+?)" \|`).FindAllStringSubmatch(page, -1)
	for _, message := range messages {
		for part := range strings.SplitSeq(message[1], "…") {
			if !strings.Contains(source, strings.TrimSpace(part)) {
				t.Errorf("no message has %q", part)
			}
		}
	}
	reasons := regexp.MustCompile(` Reason = "(\w+)"`).FindAllStringSubmatch(source, -1)
	for _, reason := range reasons {
		if !strings.Contains(page, "\n| `"+reason[1]+"` |") {
			t.Errorf("the reason %s has no row", reason[1])
		}
	}
	if len(messages) == 0 || len(reasons) == 0 {
		t.Errorf("found %d messages and %d reasons", len(messages), len(reasons))
	}
}
