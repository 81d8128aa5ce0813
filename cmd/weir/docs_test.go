package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/weir-stream/weir/internal/engine"
)

var repository = filepath.Join("..", "..")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// manual returns the text of each page, by its path in the repository.
func manual() map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "examples/README.md", "docs/*.md", "docs/*/*.md"} {
		for _, path := range must(filepath.Glob(filepath.Join(repository, pattern))) {
			pages[filepath.ToSlash(must(filepath.Rel(repository, path)))] = string(must(os.ReadFile(path)))
		}
	}
	return pages
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// wholes says, by a block's first word, how to make a pipeline of it.
var wholes = map[string]string{
	"time": "%s", "inputs": "%s", "steps": "%s", "outputs": "%s",
	"trailer":  "inputs: [{folder: {path: in, %s}}]",
	"sequence": "inputs: [{folder: {path: in, %s}}]",
	"measures": "time: at\nsteps:\n- window:\n    tumbling: 1h\n    %s",
}

// pipelinesInTheManual returns them by page and number. The reference pages hold every declaration's example.
func pipelinesInTheManual() map[string]string {
	pipelines := map[string]string{}
	for page, text := range manual() {
		for i, block := range yamlBlock.FindAllStringSubmatch(text, -1) {
			word, _, _ := strings.Cut(block[1], ":")
			if whole, text := wholes[word], strings.TrimSpace(block[1]); whole == "%s" {
				pipelines[fmt.Sprint(page, "#", i+1)] = text
			} else if whole != "" {
				pipelines[fmt.Sprint(page, "#", i+1)] = fmt.Sprintf(whole, strings.ReplaceAll(text, "\n", "\n    "))
			}
		}
	}
	return pipelines
}

// docsFolder returns a new folder with the files that the manual's examples name.
func docsFolder(t *testing.T) string {
	dir := t.TempDir()
	if err := txtar.Write(must(txtar.ParseFile(filepath.Join("testdata", "docs.txtar"))), dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func put(t *testing.T, dir, name, text string) {
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

var (
	// A pipeline that names a server, a file outside its folder or a binary file is only checked.
	onlyChecked = regexp.MustCompile(`\b(kafka|mqtt|http|postgres|s3|sftp):| /\w+/|format: asn1|\.xlsx|\.bin`)
	environment = regexp.MustCompile(`\$\{env:(\w+)`)
)

func TestEveryPipelineInTheManualRuns(t *testing.T) {
	pipelines := pipelinesInTheManual()
	if len(pipelines) < 40 {
		t.Fatalf("only %d pipelines were found", len(pipelines))
	}
	for name, text := range pipelines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := docsFolder(t)
			// Files that were just written would keep a folder input waiting.
			put(t, dir, "pipeline.yaml", strings.NewReplacer("path: in,", "path: in, settle: 0s,", "path: in\n", "path: in\n      settle: 0s\n").Replace(text))
			cmd := weirIn(dir, "run", "pipeline.yaml", "--once", "--summary", "summary.json", "--rejects", "rejected.jsonl")
			if strings.Contains(text, "$meta.file") {
				cmd.Args = append(cmd.Args, "stdin.jsonl")
			}
			if onlyChecked.MatchString(text) {
				cmd = weirIn(dir, "check", "pipeline.yaml")
			}
			cmd.Env = append(cmd.Environ(), "AWS_EC2_METADATA_DISABLED=true")
			for _, variable := range environment.FindAllStringSubmatch(text, -1) {
				cmd.Env = append(cmd.Environ(), variable[1]+"=value")
			}
			stdin := "stdin.jsonl"
			if strings.Contains(text, "stdin: {format: csv") {
				stdin = "stdin.csv"
			}
			cmd.Stdin = strings.NewReader(string(must(os.ReadFile(filepath.Join(dir, stdin)))))
			output, err := cmd.CombinedOutput()
			if err == nil && cmd.Args[1] == "run" {
				var summary engine.Summary
				err = json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "summary.json"))), &summary)
				if summary.Written == 0 || len(summary.Warnings) > 0 {
					err = errors.New("it wrote nothing, or warned; testdata/docs.txtar must have its files and fields")
				}
			}
			if err != nil {
				t.Errorf("%v\n%s\n%s", err, text, output)
			}
		})
	}
}

// A command is a line of a code block, up to the two spaces before any remark.
var command = regexp.MustCompile(`(?m)^(?:    )?(?:\$ )?((?:weir|sed|diff) (?:\S| \S)+)`)

// A tour runs a page's commands in order, in a folder with the docs' files and an example's.
type tour struct {
	example string
	// runs matches the commands that need no server. The others are only parsed.
	runs string
}

var tours = map[string]tour{
	"docs/migrating-normalizer.md": {"normalizer-plan", `check|convert|--topics| -o `},
	"docs/migrating-streamdaq.md":  {"", `tasks.json`},
	"docs/migrating-teda.md":       {"teda-application", `check|convert`},
	"docs/quality.md":              {"", `init|quality.yaml`},
	"docs/running.md":              {"script-billing", `pipeline.yaml|^sed|^diff`},
	"docs/state.md":                {"", `usage.yaml`},
	"docs/testing.md":              {"", `test`},
}

func TestEveryCommandInTheManualRuns(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no shell")
	}
	pages := manual()
	for page, text := range pages {
		tour, lines := tours[page], command.FindAllStringSubmatch(transcriptBlock.ReplaceAllString(text, ""), -1)
		if len(lines) == 0 && tour.runs == "" {
			continue
		}
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			dir, ran := docsFolder(t), 0
			put(t, dir, "usage.yaml", yamlBlock.FindStringSubmatch(pages["docs/scripts.md"])[1])
			put(t, dir, "usage.test.yaml", yamlBlock.FindStringSubmatch(pages["docs/testing.md"])[1])
			if tour.example != "" {
				if output, err := exec.Command("cp", "-R", filepath.Join(examples, tour.example)+"/.", dir).CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, output)
				}
			}
			for _, match := range lines {
				line := match[1]
				switch {
				case tour.runs == "" || !regexp.MustCompile(tour.runs).MatchString(line):
					line += " --help"
				case strings.HasPrefix(line, "diff "):
					line += "; test $? = 1"
				default:
					ran++
				}
				cmd := exec.Command("sh", "-c", line)
				cmd.Dir = dir
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Errorf("%s: %v\n%s", match[1], err, output)
				}
			}
			if ran == 0 && tour.runs != "" {
				t.Error("no command was run")
			}
		})
	}
}

func TestTheReadmeShowsTheExampleThatItRuns(t *testing.T) {
	shown := weirIn(filepath.Join(examples, "usage"), "run", "/dev/stdin", "readings.csv")
	shown.Stdin = strings.NewReader(pipelinesInTheManual()["README.md#1"])
	got, want := must(shown.Output()), must(weirIn(repository, "run", "examples/usage/pipeline.yaml").Output())
	if string(got) != string(want) || len(got) == 0 {
		t.Errorf("the README's pipeline gives\n%sand the example\n%s", got, want)
	}
}

var goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")

func TestGoInTheManualIsFromExamplesThatRun(t *testing.T) {
	var code string
	for _, path := range []string{"example_test.go", "examples/own-command/main.go"} {
		code += strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(repository, path)))), "\t", "")
	}
	found := 0
	for page, text := range manual() {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			found++
			if !strings.Contains(code, strings.ReplaceAll(block[1], "\t", "")) {
				t.Errorf("%s: no example has\n%s", page, block[1])
			}
		}
	}
	if found == 0 {
		t.Error("no Go was found")
	}
}

var link = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages, notInAnchors := manual(), regexp.MustCompile(`[^a-z\d\n# -]`)
	for page, text := range pages {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := page
			if match[1] != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(page), match[1]))
			}
			headings := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(pages[target]), ""), " ", "-")
			if _, err := os.Stat(filepath.Join(repository, target)); err != nil || match[2] != "" && !strings.Contains(headings, "#-"+match[2]+"\n") {
				t.Errorf("%s: nothing is at %s", page, match[0][1:])
			}
		}
	}
}
