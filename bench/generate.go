package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

// A shape is a way to write the same seeded stream of usage records. Times rise
// by 0 to 2 ms; there are 100,000 (user_id, sensor_id) pairs, each with a rising
// `value`, and 1,000 (plant, unit_id) pairs; one id in 100 repeats a recent one.
type shape struct {
	name      string
	extension string
	// many gives the first five records in six a pair of each kind to themselves; the rest repeat them.
	many bool
	// hot gives nine records in ten the same keys.
	hot                                      bool
	wide, nested, shuffled, escaped, isoTime bool
	// parts, if set, is how many files the stream is cut into.
	parts int
	// rewrite, if set, makes the file from the plain one.
	rewrite rewriter
	quoted  bool
	// sides, if set, make the two files of a join in place of the stream.
	sides []side
}

var (
	plain    = shape{name: "plain", extension: ".jsonl"}
	plainCSV = shape{name: "plain", extension: ".csv"}

	untunedShapes = []shape{
		{name: "wide", extension: ".jsonl", wide: true},
		{name: "nested", extension: ".jsonl", nested: true},
		{name: "shuffled", extension: ".jsonl", shuffled: true},
		{name: "escaped", extension: ".jsonl", escaped: true},
		{name: "iso", extension: ".jsonl", isoTime: true},
		{name: "quoted", extension: ".csv", quoted: true},
		{name: "gzip", extension: ".jsonl.gz"},
		{name: "hot", extension: ".jsonl", hot: true},
		{name: "many", extension: ".jsonl", many: true},
	}
)

// A field's kind is text, optional (text), integer, float, time or json; its value is spelled as JSON.
type field struct{ name, kind, value string }

type generator struct {
	shape
	random   *rand.Rand
	now      int64
	counters []int64
	recent   [1000]uint64
}

func (s shape) generator(records int) *generator {
	pairs := 100_000
	if s.many {
		pairs = max(records*5/6, 1)
	}
	return &generator{shape: s, random: rand.New(rand.NewPCG(1, 2)), now: 1767225600000, counters: make([]int64, pairs)}
}

func (g *generator) next(fields []field, number int) []field {
	text := func(name, value string) { fields = append(fields, field{name, "text", `"` + value + `"`}) }
	integer := func(name string, n int64) { fields = append(fields, field{name, "integer", strconv.FormatInt(n, 10)}) }

	id := g.random.Uint64() | 0xa<<60
	if number > len(g.recent) && g.random.IntN(100) == 0 {
		id = g.recent[g.random.IntN(len(g.recent))]
	}
	g.recent[number%len(g.recent)] = id
	pair, unit, bytes := g.random.IntN(len(g.counters)), g.random.IntN(1000), g.random.Int64N(1500)
	if g.hot && g.random.IntN(10) > 0 {
		pair, unit = 0, 0
	} else if g.many {
		const prime = 7_368_787
		pair = number * prime % len(g.counters)
		unit = pair
	}
	g.now += g.random.Int64N(3)
	// No rise is 100 times another, so `diff` holds none back and agrees with the peers' plain subtraction.
	const overhead = 20
	g.counters[pair] += overhead + bytes

	text("id", fmt.Sprintf("%016x", id))
	if g.isoTime {
		fields = append(fields, field{"timestamp", "time", time.UnixMilli(g.now).UTC().Format(`"2006-01-02T15:04:05.000Z"`)})
	} else {
		integer("timestamp", g.now)
	}
	text("user_id", fmt.Sprintf("u%07d", pair/4))
	text("sensor_id", "sensor_"+strconv.Itoa(pair%4))
	text("plant", fmt.Sprintf("P%03d", unit%20))
	text("unit_id", fmt.Sprintf("%06d", unit))
	text("kind", [...]string{"data", "voice", "sms", "roaming"}[g.random.IntN(4)])
	integer("value", g.counters[pair])
	integer("bytes", bytes)
	fields = append(fields, field{"temperature", "float", strconv.FormatFloat(20+3*g.random.NormFloat64(), 'f', 2, 64)})

	switch {
	case g.wide:
		for i := range 25 {
			integer("metric_"+strconv.Itoa(i), g.random.Int64N(100_000))
			text("label_"+strconv.Itoa(i), "v"+strconv.Itoa(g.random.IntN(1000)))
		}
	case g.nested:
		fields = append(fields, field{"device", "json", fmt.Sprintf(`{"model":"m%d","radio":{"band":%d,"cells":[%d,%d]},"tags":["north","rural"]}`,
			g.random.IntN(50), g.random.IntN(80), g.random.IntN(9999), g.random.IntN(9999))})
	case g.escaped:
		text("note", [...]string{`Zürich \"Süd\"`, `東京\n支店`, `C:\\data\\in`, `caf\u00e9 \ud83d\ude00`}[g.random.IntN(4)])
	case g.quoted:
		text("note", [...]string{"Smith, J.", "north, then east", "plain"}[g.random.IntN(3)])
	case g.shuffled:
		if number == 0 || g.random.IntN(2) == 0 {
			fields = append(fields, field{"note", "optional", `"optional"`})
		}
		g.random.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	}
	return fields
}

// columns gives peers each field's kind and a sample, so that they need not infer its type.
func (s shape) columns() string {
	var columns [][3]string
	for _, f := range s.generator(1).next(nil, 0) {
		columns = append(columns, [3]string{f.name, f.kind, f.value})
	}
	text, _ := json.Marshal(columns) // it holds only text
	return string(text)
}

// file returns the shape's file, writing it if it is not there.
func (s shape) file(dir string, records int) (string, error) {
	if s.parts > 0 {
		return s.writeParts(dir, records)
	}
	path := filepath.Join(dir, fmt.Sprintf("%s-%d%s", s.name, records, s.extension))
	if s.sides != nil {
		return path, writeSides(s.sides, path, records)
	}
	return path, writeOnce(path, func(file *os.File) error {
		if s.rewrite != nil {
			return s.rewrite.write(file, dir, records)
		}
		if !strings.HasSuffix(path, ".gz") {
			return s.generator(records).write(file, records)
		}
		z := gzip.NewWriter(file)
		return errors.Join(s.generator(records).write(z, records), z.Close())
	})
}

// writeOnce writes a file unless it is there.
func writeOnce(path string, write func(*os.File) error) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	file, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(path+".part", path)
}

func (g *generator) write(to io.Writer, records int) error {
	out, isCSV := bufio.NewWriterSize(to, 1<<20), g.extension == ".csv"
	var fields []field
	var line []byte
	for number := range records {
		fields, line = g.next(fields[:0], number), line[:0]
		if isCSV && number == 0 {
			for _, f := range fields {
				line = append(append(line, f.name...), ',')
			}
			line[len(line)-1] = '\n'
		}
		if !isCSV {
			line = append(line, '{')
		}
		for _, f := range fields {
			switch {
			case !isCSV:
				line = append(append(append(append(line, '"'), f.name...), `":`...), f.value...)
			case g.quoted:
				line = append(line, f.value...)
			default:
				line = append(line, strings.Trim(f.value, `"`)...)
			}
			line = append(line, ',')
		}
		line = line[:len(line)-1]
		if !isCSV {
			line = append(line, '}')
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (s shape) isPlain() bool { return s.name == plain.name && s.extension == plain.extension }
