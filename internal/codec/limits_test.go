package codec_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// filler is endless text.
type filler struct{}

var fill = bytes.Repeat([]byte{'x'}, 64<<10)

func (filler) Read(p []byte) (int, error) { return copy(p, fill), nil }

func TestOversizedRecordsAreRejectedInBoundedMemory(t *testing.T) {
	size := int64(16 * record.MaxSize)
	if testing.Short() {
		size = 2 * record.MaxSize
	}
	for _, c := range []struct{ name, settings, before, after, want string }{
		{"in.jsonl", "", "{\"a\":1}\n{\"a\":\"", "\"}\n{\"a\":2}\n", `1:{"a":1} 2:too_large 3:{"a":2}`},
		{"in.json", "", "[{\"a\":1},\n\n{\"a\":\n\"", "\"},\n{\"a\":2}]", `1:{"a":1} 3:too_large 5:{"a":2}`},
		{"in.json", "records: d", "{\n\"skipped\":\"", `","d":[{"a":2}]}`, `2:{"a":2}`},
		{"in.csv", "", "a\n1\n", "\n2\n", `2:{"a":1} 3:too_large 4:{"a":2}`},
		{"in.csv", "", "a\n1\n\"", "\"\n2\n", `2:{"a":1} 3:too_large 4:{"a":2}`},
		{"in.dat", "columns: {a: 1}", "1\n", "\n2\n", `1:{"a":1} 2:too_large 3:{"a":2}`},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		text := io.MultiReader(strings.NewReader(c.before), io.LimitReader(filler{}, size), strings.NewReader(c.after))
		if got := spell(input{name: c.name, settings: c.settings}.read(text, 256<<10)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
		runtime.ReadMemStats(&after)
		if after.TotalAlloc-before.TotalAlloc > 8*record.MaxSize {
			t.Errorf("%s: %d MiB were allocated", c.name, (after.TotalAlloc-before.TotalAlloc)>>20)
		}
	}
}

func TestTheLimitsAreExact(t *testing.T) {
	sized := func(size int) string { return `{"a":"` + strings.Repeat("x", size-8) + "\"}\n" }
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}\n"
	}
	text := sized(record.MaxSize) + sized(record.MaxSize+1) + nested(record.MaxDepth) + nested(record.MaxDepth+1) + nested(1<<20)
	for _, settings := range []string{"format: jsonl", "format: json"} {
		rows, err := input{name: "in", settings: settings}.read(strings.NewReader(text), 256<<10)
		if err != nil || len(rows) != 5 {
			t.Fatalf("%s: %d rows, %v", settings, len(rows), err)
		}
		for i, refused := range []bool{false, true, false, true, true} {
			if r := rows[i]; r.line != int64(i+1) || refused != (r.fault != nil) || refused && r.fault.Reason != record.TooLarge {
				t.Errorf("%s: line %d has the fault %v", settings, r.line, r.fault)
			}
		}
	}
}

// Each line opens a quote that the next closes. If every line were followed to the limit, this would take hours.
func TestChainedQuotesAreReadOnce(t *testing.T) {
	line := strings.Repeat("x", 200) + "\",\"y\n"
	count := 2 * record.MaxSize / len(line)
	reading, _ := input{}.prepare()
	rejected := 0
	err := reading.NewReader(strings.NewReader("a,b\n"+strings.Repeat(line, count)), codec.FileOrigin("in.csv"), 256<<10).Each(func(r *record.Record) error {
		if r.Fault != nil && r.Line == int64(rejected+2) {
			rejected++
		}
		return nil
	})
	if err != nil || rejected != count {
		t.Errorf("%d of %d lines were rejected; %v", rejected, count, err)
	}
}

func TestTruncatedCompressionIsAnError(t *testing.T) {
	text := []byte(strings.Repeat("{\"a\":1}\n", 3))
	var gzipped bytes.Buffer
	z := gzip.NewWriter(&gzipped)
	if _, err := z.Write(text); err != nil || z.Close() != nil {
		t.Fatal(err)
	}
	encoder, _ := zstd.NewWriter(nil)
	for name, whole := range map[string][]byte{"in.jsonl.gz": gzipped.Bytes(), "in.jsonl.zst": encoder.EncodeAll(text, nil)} {
		twice := append(bytes.Clone(whole), whole...)
		for size := 1; size <= len(twice); size++ {
			rows, err := input{name: name}.read(bytes.NewReader(twice[:size]), 64)
			if size%len(whole) == 0 {
				if err != nil || len(rows) != 3*size/len(whole) {
					t.Errorf("%s: got %s", name, spell(rows, err))
				}
			} else if err == nil || !strings.Contains(err.Error(), "truncated or damaged") {
				t.Errorf("%s, %d of %d bytes: got %s", name, size, len(whole), spell(rows, err))
			}
		}
	}
}

// largestChunk returns the most that any chunk of a text decodes to, counting each record as its JSON and 100 bytes, and the number of records.
func largestChunk(t *testing.T, in input, text string) (largest, records int) {
	reading, err := in.prepare()
	if err != nil {
		t.Fatal(err)
	}
	reader := reading.NewReader(strings.NewReader(text), codec.FileOrigin(in.name), 512<<10)
	decoded := component.Decoded{Arena: record.NewArena(record.NewSchema()), Lines: record.NewScanner(record.NewSchema(), true)}
	for {
		var c component.Chunk
		if err := reader.Next(&c); errors.Is(err, io.EOF) {
			return largest, records
		} else if err != nil {
			t.Fatal(err)
		}
		decoded.Arena.Reset()
		decoded.Records = decoded.Records[:0]
		c.Decode(c.Data, &decoded)
		// The last record stands for the others, which are no larger in these texts.
		if n := len(decoded.Records); n > 0 {
			largest, records = max(largest, n*(100+len(decoded.Records[n-1].AppendPayload(nil)))), records+n
		}
	}
}

func TestChunksAreBoundedByWhatTheyDecodeTo(t *testing.T) {
	const many = 200_000
	var names []string
	for i := range 2000 {
		names = append(names, fmt.Sprint("channel_number_", i))
	}
	long := strings.Repeat("x", 100_000)
	for title, c := range map[string]struct {
		in      input
		text    string
		records int
	}{
		"short rows":           {input{name: "in.csv"}, strings.Join(names, ",") + "\n" + strings.Repeat("1,2\n", 5000), 5000},
		"an unclosed quote":    {input{name: "in.csv"}, "a,b\n1,\"x\n" + strings.Repeat("1,2\n", many), many + 1},
		"a quote closed late":  {input{name: "in.csv"}, "a,b\n1,\"x\n" + strings.Repeat("1,2\n", many) + "\"y\",3\n", many + 2},
		"after a long record":  {input{name: "in.jsonl"}, `{"a":"` + strings.Repeat(long, 6) + "\"}\n" + strings.Repeat("{}\n", many), many + 1},
		"empty documents":      {input{name: "in.json"}, "[" + strings.Repeat("{},", many) + "{}]", many + 1},
		"a long carried cell":  {input{name: "in", settings: callTypes}, "H," + long + "\n" + strings.Repeat("D,1\n", 500), 500},
		"a long carried field": {input{name: "in", settings: "records: d, carry: {a: a}"}, `{"a":"` + long + `","d":[` + strings.Repeat("{},", 500) + "{}]}", 501},
		"lines of text":        {input{name: "in", settings: "format: text"}, strings.Repeat("1\n", many), many},
	} {
		if largest, records := largestChunk(t, c.in, c.text); largest > 10<<20 || records != c.records {
			t.Errorf("%s: %d of %d records, in chunks of up to %d MiB", title, records, c.records, largest>>20)
		}
	}
}
