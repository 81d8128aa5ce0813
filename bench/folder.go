package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
)

// A folderJob drains a folder of CSV call records durably: group, dedup, lookup, and files for each group.
type folderJob struct {
	name           string
	files, records int
	// countsFiles marks a job whose cost is in its files, not its records. It has no peer.
	countsFiles bool
}

const subscribers = 100_000

func (b *bench) timeFolders(only *regexp.Regexp) error {
	for _, j := range []folderJob{
		{name: "mediation", files: 50, records: b.records},
		{name: "small-files", files: 10_000, records: 200_000, countsFiles: true},
	} {
		if only.MatchString(j.name) {
			if err := b.timeFolder(j); err != nil {
				return fmt.Errorf("%s: %w", j.name, err)
			}
		}
	}
	return nil
}

func (b *bench) timeFolder(j folderJob) error {
	data, work := filepath.Join(b.dir, fmt.Sprintf("calls-%d-%d", j.files, j.records)), filepath.Join(b.dir, "work")
	want, err := writeCalls(data, j)
	if err != nil {
		return err
	}
	workload := filepath.Join(workloads, "mediation")
	contenders := []contender{{name: "weir --once", run: func(_, _ string) (result, error) {
		cmd := exec.Command(b.weir, "run", filepath.Join(workload, "pipeline.yaml"), "--once", "--state", filepath.Join(work, "state"))
		cmd.Env = append(os.Environ(), "WORK="+work)
		return measure(cmd)
	}}}
	if slices.Contains(b.peers, "duckdb") && !j.countsFiles {
		contenders = append(contenders, contender{"duckdb", true, func(_, _ string) (result, error) {
			python, err := b.python("duckdb")
			if err != nil {
				return result{}, err
			}
			return measure(exec.Command(python, filepath.Join(workload, "duckdb_job.py"), work))
		}})
	}
	results := make([][]result, len(contenders))
	for range b.rounds {
		for i, c := range contenders {
			if err := errors.Join(os.RemoveAll(work), linkTree(data, work)); err != nil {
				return err
			}
			settle()
			r, err := c.run("", "")
			if err == nil {
				err = checkRows(filepath.Join(work, "out"), want)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			results[i] = append(results[i], r)
		}
	}
	b.table.add(fmt.Sprintf("folder/%s, %d files", j.name, j.files), j.records, contenders, results)
	return nil
}

func appendAccount(dst []byte, subscriber int) []byte {
	return fmt.Appendf(dst, ",A%06d,%s", subscriber/3, [...]string{"basic", "family", "business"}[subscriber%3])
}

// writeCalls writes the job's files, unless they are there, and returns the sum of the hashes of
// the rows that must come out. One call in 100 repeats a recent one.
func writeCalls(dir string, j folderJob) (want uint64, err error) {
	const firstNumber = 447700000000
	write := func(name string, text []byte) {
		err = errors.Join(err, writeOnce(filepath.Join(dir, name), func(file *os.File) error {
			_, err := file.Write(text)
			return err
		}))
	}
	if err := os.MkdirAll(filepath.Join(dir, "in"), 0o777); err != nil {
		return 0, err
	}
	text := []byte("caller,account,plan\n")
	for subscriber := range subscribers {
		text = append(appendAccount(fmt.Append(text, firstNumber+subscriber), subscriber), '\n')
	}
	write("accounts.csv", text)

	random, now, calls := rand.New(rand.NewPCG(3, 4)), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), 0
	var recent [1000][]byte
	var enriched []byte
	for file := range j.files {
		text = append(text[:0], "call_id,region,caller,called,started,seconds,kind,cell,cause\n"...)
		for range j.records / j.files {
			row := &recent[random.IntN(len(recent))]
			if *row == nil || random.IntN(100) > 0 {
				subscriber := random.IntN(subscribers)
				calls, now = calls+1, now.Add(10*time.Millisecond)
				*row = fmt.Appendf((*row)[:0], "c%016x,%s,%d,%d,%s,%d,%s,%d,%d", uint64(calls)*0x9e3779b97f4a7c15,
					[...]string{"north", "south", "east", "west"}[subscriber%4], firstNumber+subscriber, 440000000000+random.Int64N(1e10),
					now.Format(time.RFC3339), random.IntN(1800), [...]string{"voice", "sms", "video"}[random.IntN(3)], random.IntN(65536), 16+random.IntN(4))
				enriched = appendAccount(append(enriched[:0], *row...), subscriber)
				want += xxh3.Hash(enriched)
			}
			text = append(append(text, *row...), '\n')
		}
		write(fmt.Sprintf("in/CDR_%05d.csv", file), text)
	}
	return want, err
}

// linkTree gives a run files that it may move.
func linkTree(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if entry.IsDir() {
			return os.Mkdir(filepath.Join(to, path), 0o777)
		}
		return os.Link(filepath.Join(from, path), filepath.Join(to, path))
	})
}

func checkRows(dir string, want uint64) error {
	paths, _ := filepath.Glob(filepath.Join(dir, "*", "*.csv")) // the pattern is valid
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		_, rows, _ := bytes.Cut(text, []byte{'\n'})
		for row := range bytes.Lines(rows) {
			want -= xxh3.Hash(bytes.TrimSuffix(row, []byte{'\n'}))
		}
	}
	if want != 0 {
		return errors.New("the rows are not those expected")
	}
	return nil
}
