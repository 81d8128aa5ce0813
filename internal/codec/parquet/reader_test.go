package parquet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

type seekable struct{ *io.SectionReader }

func (s seekable) Whole() *io.SectionReader { return s.SectionReader }

func open(file []byte, schema *record.Schema, in format.Input) (*chunks, error) {
	in.Source, in.ChunkSize = seekable{section(string(file))}, 16<<10
	opened, err := (&reader{schema: schema, needsWhole: func() bool { return false }}).Open(&in)
	if err != nil {
		return nil, err
	}
	return opened.(*chunks), nil
}

func eachChunk(c *chunks, take func([]*record.Record)) error {
	for {
		var chunk component.Chunk
		if err := c.Next(&chunk); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		decoded := component.Decoded{Arena: record.NewArena(c.schema)}
		chunk.Decode(nil, &decoded)
		take(decoded.Records)
		chunk.Release()
	}
}

func payloads(records []*record.Record) string {
	var text []byte
	for _, r := range records {
		text = append(r.AppendPayload(text), '\n')
	}
	return string(text)
}

func TestDecodersGiveWhatSpellersDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	integer := func() parquet.Value { return parquet.Int64Value(random.Int64()>>random.IntN(64) - 500) }
	texts := []string{"", "plain", "Zürich", "a \"quote\"\n", `\`}
	for _, c := range []struct {
		leaf        parquet.Node
		usual       func() parquet.Value
		exceptional parquet.Value
	}{
		{parquet.Int(64), integer, parquet.Int64Value(math.MinInt64)},
		{parquet.Int(32), func() parquet.Value { return parquet.Int32Value(int32(random.Uint32())) }, parquet.Int32Value(math.MinInt32)},
		{parquet.Decimal(3, 18, parquet.Int64Type), func() parquet.Value { return parquet.Int64Value(random.Int64N(400)*50 - 10000) }, parquet.Int64Value(math.MinInt64)},
		{parquet.Timestamp(parquet.Nanosecond), integer, parquet.Int64Value(math.MaxInt64)},
		{parquet.TimestampAdjusted(parquet.Millisecond, false), func() parquet.Value { return parquet.Int64Value(random.Int64N(4e12) - 2e12) }, parquet.Int64Value(1e14)},
		{parquet.Leaf(parquet.DoubleType), func() parquet.Value {
			return parquet.DoubleValue(float64(random.Int64N(2e8)-1e8) / math.Pow10(random.IntN(7)))
		}, parquet.DoubleValue(math.Copysign(0, -1))},
		{parquet.String(), func() parquet.Value { return parquet.ByteArrayValue([]byte(texts[random.IntN(len(texts))])) }, parquet.ByteArrayValue([]byte("\x00"))},
	} {
		spell := spellerOf(c.leaf.Type())
		for _, leaf := range []parquet.Node{parquet.Encoded(c.leaf, &parquet.Plain), parquet.Encoded(c.leaf, &parquet.RLEDictionary)} {
			var file bytes.Buffer
			var want []byte
			w := parquet.NewWriter(&file, parquet.NewSchema("row", parquet.Group{"a": parquet.Optional(leaf)}), parquet.MaxRowsPerRowGroup(100))
			for i := range 1000 {
				v := c.usual().Level(0, 1, 0)
				if i == 950 {
					v = c.exceptional.Level(0, 1, 0)
				}
				want = append(want, `{"a":`...)
				if i/100 == 3 || i/100 == 5 && random.IntN(3) == 0 {
					v, want = parquet.NullValue(), append(want, "null"...)
				} else {
					want = spell(want, &v)
				}
				want = append(want, "}\n"...)
				if _, err := w.WriteRows([]parquet.Row{{v}}); err != nil {
					t.Fatal(err)
				}
			}
			if err := w.Close(); err != nil {
				t.Fatal(err)
			}
			if got, err := readAll(file.Bytes()); got != string(want) || err != nil {
				t.Errorf("%s: got %.200s, %v; want %.200s", c.leaf.Type(), got, err, want)
			}
		}
	}
}

func TestARowIsWholeThoughOnlyNamedColumnsAreRead(t *testing.T) {
	type row struct {
		Note string  `parquet:"note"`
		N    int     `parquet:"n"`
		List []int32 `parquet:"list,list"`
	}
	var rows []row
	for i := range 5000 {
		rows = append(rows, row{fmt.Sprint("note ", i), i, []int32{int32(i), 1}})
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(1000), parquet.PageBufferSize(2000)); err != nil {
		t.Fatal(err)
	}
	schema, isOpen := record.NewSchema(), true
	n, lease := schema.Literal("n"), format.NewLease(func() { isOpen = false })
	c, err := open(file.Bytes(), schema, format.Input{Lease: lease})
	if err != nil || len(c.ahead.cursor.columns) != 1 {
		t.Fatal("not only n is read:", err)
	}
	// Some chunks are kept past the end, as a slow worker keeps them, and then looked at out of order.
	var kept []component.Chunk
	for chunk := (component.Chunk{}); c.Next(&chunk) == nil; {
		if c.position.Lines%3 == 0 || c.position.Lines > 4500 {
			kept = append(kept, chunk)
		} else {
			chunk.Release()
		}
	}
	if err := c.Close(); err != nil || len(kept) < 3 {
		t.Fatal(len(kept), err)
	}
	lease.Release()
	for _, chunk := range slices.Backward(kept) {
		decoded := component.Decoded{Arena: record.NewArena(schema)}
		chunk.Decode(nil, &decoded)
		for _, r := range decoded.Records {
			want := fmt.Sprintf(`{"note":"note %s","n":%d,"list":[%[2]d,1]}`, n.Get(r), r.Line-1)
			if got := string(r.Payload(nil)); got != want || !isOpen {
				t.Fatalf("got %s, want %s; open: %t", got, want, isOpen)
			}
		}
		chunk.Release()
	}
	if isOpen {
		t.Error("the file was left open")
	}
}

func TestOnlyARowThatIsNotUTF8IsRejected(t *testing.T) {
	text := func(s string) parquet.Value { return parquet.ByteArrayValue([]byte(s)) }
	c, err := open(foreignFile(t, parquet.String(), text("a"), text("\xc3"), text("\xa9"), text("é")), record.NewSchema(), format.Input{})
	if err != nil {
		t.Fatal(err)
	}
	var rejected []string
	err = eachChunk(c, func(records []*record.Record) {
		for _, r := range records {
			if r.Fault != nil {
				rejected = append(rejected, string(r.Payload(nil)))
			}
		}
	})
	if want := []string{"{\"a\":\"\xc3\"}", "{\"a\":\"\xa9\"}"}; !slices.Equal(rejected, want) || err != nil {
		t.Errorf("got %q, %v", rejected, err)
	}
}

func TestAPositionFromFormat1StillResumes(t *testing.T) {
	file := foreignFile(t, parquet.Leaf(parquet.Int96Type), sparkTime(0), sparkTime(time.Hour), sparkTime(2*time.Hour))
	for read, want := range map[string]string{
		`"2024-03-14T00:00:00" "2024-03-14T01:00:00"`:   lines(`"2024-03-14T02:00:00Z"`),
		`"2024-03-14T00:00:00Z" "2024-03-14T01:00:00Z"`: lines(`"2024-03-14T02:00:00Z"`),
		`"2024-03-14T00:00:00" "2024-03-14T09:00:00"`:   "",
	} {
		sum := xxh3.HashString128(lines(read))
		c, err := open(file, record.NewSchema(), format.Input{Tracked: true})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		if err = c.Resume(context.Background(), format.Position{Offset: int64(len(lines(read))), Lines: 2, Hash: [2]uint64{sum.Hi, sum.Lo}}); err == nil {
			err = eachChunk(c, func(records []*record.Record) { got += payloads(records) })
		}
		if got != want || (want == "") != errors.Is(err, format.ErrChanged) {
			t.Errorf("after %s: got %s, %v", read, got, err)
		}
	}
}

func TestAChunkEndsWhereValuesGrowLong(t *testing.T) {
	long := parquet.ByteArrayValue(bytes.Repeat([]byte("x"), 100_000))
	values := append(slices.Repeat([]parquet.Value{parquet.ByteArrayValue(nil)}, 2100), slices.Repeat([]parquet.Value{long}, 500)...)
	for _, leaf := range []parquet.Node{parquet.String(), parquet.Encoded(parquet.String(), &parquet.RLEDictionary)} {
		c, err := open(foreignFile(t, leaf, values...), record.NewSchema(), format.Input{})
		if err != nil {
			t.Fatal(err)
		}
		rows := 0
		err = eachChunk(c, func(records []*record.Record) {
			text := payloads(records)
			if len(text) > format.DecodedChunk {
				t.Errorf("a chunk has %d MiB", len(text)>>20)
			}
			rows += strings.Count(text, "\n")
		})
		if rows != len(values) || err != nil {
			t.Errorf("got %d rows, %v", rows, err)
		}
	}
}
