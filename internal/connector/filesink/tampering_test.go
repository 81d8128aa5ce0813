package filesink_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/connector/filetest"
	"github.com/weir-stream/weir/internal/engine"
)

// Something else moves, removes, cuts, adds to and restores files, during runs that may be killed and between
// them. Every record must end up somewhere exactly once, unless a refusal said otherwise and was accepted.
func TestTampering(t *testing.T) {
	inputs := []string{"in.jsonl", "{path: in.jsonl, follow: true}"}
	outputs := []string{
		"out/calls.jsonl", "out/calls.csv", `"out/{region}.csv"`, "{path: out/calls.jsonl, rotate: 300B}",
		`{path: "out/{seq}.csv", roll: {count: 7}}`,
	}
	seeds := 30
	if more, err := strconv.Atoi(os.Getenv("WEIR_TEST_SEEDS")); err == nil {
		seeds = more
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			pipeline := fmt.Sprintf("inputs: [file: %s]\nsteps: [set: {amount: amount * 2}]\noutputs: [file: %s]", inputs[seed%len(inputs)], outputs[seed%len(outputs)])
			site := filetest.NewSite(t, pipeline, map[string]string{"in.jsonl": "", "taken/.keep": ""})
			m := &meddler{
				Site: site, random: rand.New(rand.NewPCG(uint64(seed), 0)), elsewhere: map[string]int{}, copies: map[string]string{},
				touched: map[string]bool{}, excused: map[string]bool{},
			}
			for range 4 {
				m.send(12)
				m.runDisturbed()
				m.meddleWithState()
				if m.random.IntN(2) == 0 {
					m.meddle()
				}
			}
			m.runToTheEnd()
			m.judge()
		})
	}
}

// A meddler is all that happens around a pipeline: its sender, whatever touches its files, and its operator.
type meddler struct {
	filetest.Site
	random *rand.Rand
	sent   int
	// elsewhere counts, by call, the times that it was read out of a file, less those that it was put back.
	elsewhere map[string]int
	// copies holds an earlier text of some outputs, by path.
	copies map[string]string
	// mayLose and mayRepeat say that the operator has accepted as much.
	mayLose, mayRepeat bool
	// After a run is cut short, a file that was cut looks like one that was never written, and a staged file that
	// was removed like one that was published and taken. touched has the calls in such files since the last run
	// ended, and excused those that a run cut short has left in doubt.
	touched, excused map[string]bool
	wasCutShort      bool
	story            []string
}

var callName = regexp.MustCompile(`call-\d+;`)

func (m *meddler) tell(format string, args ...any) {
	m.story = append(m.story, strings.ReplaceAll(fmt.Sprintf(format, args...), m.Dir, ""))
}

// send includes records that are rejected, and a field that widens a CSV file.
func (m *meddler) send(count int) {
	var text strings.Builder
	for range count {
		m.sent++
		rest := `"amount":1`
		if m.sent%5 == 0 {
			rest = `"amount":"none"`
		} else if m.sent == 29 {
			rest += `,"note":"a"`
		}
		fmt.Fprintf(&text, `{"id":"call-%d;","region":"r%d",%s}`+"\n", m.sent, m.sent%2, rest)
	}
	m.Add("in.jsonl", text.String())
}

func (m *meddler) count(text string, times int) {
	for _, call := range callName.FindAllString(text, -1) {
		m.elsewhere[call] += times
	}
}

func (m *meddler) touch(text string) {
	for _, call := range callName.FindAllString(text, -1) {
		m.touched[call] = true
	}
}

func (m *meddler) list(pattern string) []string {
	paths, err := filepath.Glob(m.Path(pattern))
	m.check(err)
	return paths
}

// check may be called from any goroutine.
func (m *meddler) check(err error) {
	if err != nil {
		m.T.Error(err)
	}
}

func (m *meddler) moveAway(path string) {
	m.check(os.Rename(path, m.Path(fmt.Sprint("taken/", len(m.story), "-", filepath.Base(path)))))
}

// meddle does one thing to one file. Whatever it takes out of a visible one, it reads first.
func (m *meddler) meddle() {
	visible, staged := m.list("out/[^.]*"), m.list("out/.weir-??????????/*")
	if len(staged) > 0 && m.random.IntN(8) == 0 {
		path := staged[m.random.IntN(len(staged))]
		m.tell("remove the staged %s", path)
		content, err := os.ReadFile(path)
		m.touch(string(content))
		m.check(errors.Join(err, os.Remove(path)))
		return
	}
	if len(visible) == 0 {
		return
	}
	path := visible[m.random.IntN(len(visible))]
	content, err := os.ReadFile(path)
	m.check(err)
	text := string(content)
	action := []string{"move", "remove", "empty", "cut", "add to", "restore"}[m.random.IntN(6)]
	m.tell("%s %s, which has %d bytes", action, path, len(text))
	switch action {
	case "move":
		m.moveAway(path)
	case "remove":
		m.count(text, 1)
		m.check(os.Remove(path))
	case "empty":
		m.rewrite(path, text, "")
	case "cut":
		m.rewrite(path, text, text[:strings.LastIndex(text[:len(text)/2], "\n")+1])
	case "add to":
		m.check(os.WriteFile(path, []byte(text+"another writer's line\n"), 0o666))
	case "restore":
		m.rewrite(path, text, m.copies[path])
	}
	m.copies[path] = text
}

func (m *meddler) rewrite(path, old, text string) {
	m.touch(strings.TrimPrefix(old, text))
	m.count(old, 1)
	m.count(text, -1)
	m.check(os.WriteFile(path, []byte(text), 0o666))
}

// meddleWithState may back the state up, or put its backup in its place.
func (m *meddler) meddleWithState() {
	from, to := m.Path("state"), m.Path("backup")
	if m.random.IntN(4) > 0 {
		return
	}
	if len(m.list("backup")) > 0 {
		from, to = to, from
	}
	m.tell("copy %s to %s", from, to)
	m.Must(os.RemoveAll(to))
	m.Must(os.CopyFS(to, os.DirFS(from)))
}

func (m *meddler) run(files *watchedFS) error {
	plan, err := m.Build()
	m.Must(err)
	options := engine.Options{StateDir: m.Path("state"), Once: true, FS: files, Workers: 1, ChunkSize: 200, CommitEvery: 1}
	err = engine.New(plan, options).Run(context.Background())
	m.tell("the run ends with %v", err)
	hasNoticed := err != nil && strings.Contains(err.Error(), "leave hidden files alone")
	if m.wasCutShort || err != nil && !hasNoticed {
		maps.Copy(m.excused, m.touched)
	}
	clear(m.touched)
	m.wasCutShort = err != nil
	return err
}

func (m *meddler) runDisturbed() {
	const usualOperations = 60
	meddleAt, killAt := m.random.IntN(usualOperations), m.random.IntN(2*usualOperations)
	m.followAdvice(m.run(newWatchedFS(m.Path("out"), func(operation int) (alive bool) {
		if operation == meddleAt {
			m.meddle()
		}
		return operation < killAt
	})))
}

func (m *meddler) runToTheEnd() {
	for range 10 {
		err := m.run(newWatchedFS(m.Path("out"), func(int) bool { return true }))
		if err == nil {
			return
		}
		m.followAdvice(err)
	}
	m.fail("doing as the refusals say does not end them")
}

var fileToMove = regexp.MustCompile(`(/\S+) (?:has changed since|already exists|was put back).*; move it away`)

func (m *meddler) followAdvice(err error) {
	if err == nil || errors.Is(err, errKilled) {
		return
	}
	switch advice := err.Error(); {
	case fileToMove.MatchString(advice):
		m.tell("move it away")
		if path := fileToMove.FindStringSubmatch(advice)[1]; !isAbsent(path) {
			m.moveAway(path)
		}
	case strings.Contains(advice, "state accept"):
		m.tell("accept")
		m.Accept()
		m.mayLose = m.mayLose || strings.Contains(advice, "given up")
		m.mayRepeat = m.mayRepeat || !strings.Contains(advice, "given up")
	case !strings.Contains(advice, "run again"):
		m.fail("a refusal gives no way forward")
	}
}

func isAbsent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (m *meddler) judge() {
	for _, path := range append(m.list("out/[^.]*"), m.list("taken/*")...) {
		text, err := os.ReadFile(path)
		m.Must(err)
		m.count(string(text), 1)
	}
	for n := 1; n <= m.sent; n++ {
		call := fmt.Sprintf("call-%d;", n)
		times := m.elsewhere[call]
		if !m.excused[call] && (times < 1 && !m.mayLose || times > 1 && !m.mayRepeat) {
			m.fail(fmt.Sprintf("call %d was written %d times", n, times))
		}
	}
}

func (m *meddler) fail(problem string) {
	m.T.Helper()
	m.T.Fatalf("%s:\n%s\n%s", problem, m.Pipeline, strings.Join(m.story, "\n"))
}
