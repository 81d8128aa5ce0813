package codec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

func TestThePiecesOfAMessageGiveItsRecords(t *testing.T) {
	reading, schema := new(codec.MessageReading), record.NewSchema()
	decode(t, "format: json", reading, schema)
	if err := reading.Prepare(&component.Build{Schema: schema}, codec.Channel{}); err != nil {
		t.Fatal(err)
	}
	read := func(pieces ...codec.Piece) (got []string) {
		into := &component.Decoded{Arena: record.NewArena(schema)}
		for _, piece := range pieces {
			reading.Decoder().DecodeMessage(piece.Message, into)
		}
		for _, r := range into.Records {
			if r.Fault != nil {
				got = append(got, fmt.Sprint(r.Line, r.Fault.Reason))
			} else {
				got = append(got, fmt.Sprint(r.Line, string(r.AppendPayload(nil))))
			}
		}
		return got
	}
	random := rand.New(rand.NewPCG(1, 2))
	entries := func(others ...string) (list []string) {
		for n := range 30_000 {
			list = append(list, fmt.Sprintf(`{"n":%d}`, n))
			if random.IntN(50) == 0 {
				list = append(list, others[random.IntN(len(others))])
			}
		}
		return list
	}
	for name, body := range map[string]string{
		"lines":        "\ufeff\n" + strings.Join(entries("", " \r", "{bad", "7", `{"a":NaN}`), "\n"),
		"blank ending": strings.Join(entries(""), "\r\n") + strings.Repeat("\n", 600_000),
		"list":         "[" + strings.Join(entries("7", `"a\nb"`, "{\"a\":\n[1,\n2]}", "[]", `{"a":NaN}`), ",\n") + "]",
		"too many":     strings.Repeat("{}\n", format.MaxEntries+1),
		"too many bad": "{}\n{}\n" + strings.Repeat("1\n", format.MaxFaults+1),
	} {
		m := codec.Message{Body: []byte(body), Origin: new(record.Origin), Line: 1, CountLines: true}
		want, pieces := read(codec.Piece{Message: m}), reading.Split(m, 0)
		if got := read(pieces...); !slices.Equal(got, want) || len(pieces) < min(len(want), 3) {
			t.Errorf("%s: %d pieces give %d records, and the whole %d", name, len(pieces), len(got), len(want))
		}
		for _, skip := range []int{1, pieces[0].Through, len(want) - 1} {
			if len(want) > 1 && !slices.Equal(read(reading.Split(m, skip)...), want[skip:]) {
				t.Errorf("%s: the records after the first %d differ", name, skip)
			}
		}
	}
	for _, body := range []string{`[{"a":1},{"a":2}]`, "{\"a\":[\n" + strings.Repeat("1,\n", 30_000) + "1]}", "[" + strings.Repeat("{},", 30_000)} {
		if pieces := reading.Split(codec.Message{Body: []byte(body)}, 0); pieces != nil {
			t.Errorf("%.20q was split", body)
		}
	}
}
