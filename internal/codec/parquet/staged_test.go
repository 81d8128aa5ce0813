package parquet

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/record"
)

// stage returns what an output stages for some lines, in batches of up to so many.
func stage(lines []string, most int, random *rand.Rand) string {
	encoder, arena := new(writer).NewFile(format.FileOptions{}).NewEncoder(), record.NewArena(record.NewSchema())
	var staged []byte
	for len(lines) > 0 {
		var batch []*record.Record
		arena.Reset()
		for _, line := range lines[:min(1+random.IntN(most), len(lines))] {
			batch = append(batch, arena.Parse([]byte(line), nil, 1))
		}
		staged = encoder.Encode(staged, batch)
		lines = lines[len(batch):]
	}
	return string(staged)
}

func fileOf(t *testing.T, staged string) []byte {
	t.Helper()
	var file bytes.Buffer
	c := output{}.newConverter(t)
	if err := c.Survey(section(staged)); err != nil {
		t.Fatal(err)
	}
	if err := c.Convert(&file, section(staged)); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestBlocksGiveTheFileThatTheirLinesWould(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	values := []string{`1`, `-20`, `1.50`, `null`, `""`, `"é\n"`, `"2026-01-01T00:00:00Z"`, `true`, `[1, {"a":2}]`, `1e3`, `123456789012345678901`}
	mixed := func(i int) string {
		members := []string{fmt.Sprintf(`"n":%d`, i*i%1000), fmt.Sprintf(`"t":"%0*d"`, i%40, i%50), fmt.Sprintf(`"k":"k%d"`, i%(3+i/100)), fmt.Sprint(`"q":`, i%5*(1+i/4000*i))}
		for column := range min(i/300, len(values)) {
			if random.IntN(4) > 0 {
				members = append(members, fmt.Sprintf(`"c%d":%s`, column, values[random.IntN(column+1)]))
			}
		}
		random.Shuffle(len(members), func(a, b int) { members[a], members[b] = members[b], members[a] })
		return "{" + strings.Join(members, ",") + "}"
	}
	padding := strings.Repeat("x", 4000)
	for name, c := range map[string]struct {
		lines  int
		lineOf func(int) string
	}{
		"mixed values":   {5000, mixed},
		"several groups": {9000, func(i int) string { return fmt.Sprintf(`{"n":%d,"text":"%d%s"}`, i, i, padding) }},
		"too many names": {1400, func(i int) string {
			return fmt.Sprintf(`{"z%d":"%[1]d","n":%d,"a%[1]d":%[2]d,"z%[1]d":0}`, min(i, 1100), i%7)
		}},
	} {
		var lines []string
		for i := range c.lines {
			lines = append(lines, c.lineOf(i))
		}
		want := fileOf(t, strings.Join(lines, "\n")+"\n")
		for _, most := range []int{40, 700} {
			staged := stage(lines, most, random)
			if most == 40 && !strings.Contains(staged, "\x00") || !bytes.Equal(fileOf(t, staged), want) {
				t.Errorf("%s: batches of up to %d make no blocks, or another file", name, most)
			}
		}
	}
}

func TestAStoredBlockIsRead(t *testing.T) {
	const outline = "\x00\x39\x00\x00\x00\x2c\x00\x00\x00\x24\x00\x00\x00\x02\x02" +
		"\x01a\x08\x03\x01\x08\x00" + "\x01b\x11\x01\x00\x05\x00" + "\x01c\x10\x02\x00\x04\x02"
	const block = outline + "\x1b\x11" + "\xb4\x001.5\x94\x007" + "\x95\x00x\x80\x00" + "\xa5\x00yz\x00\x00"
	const want = `{"a":0.0,"b":null,"c":null}` + "\n" + `{"a":1.5,"b":"x","c":"yz"}` + "\n" + `{"a":7.0,"b":null,"c":"yz"}` + "\n"
	if _, back := convert(t, `{"a":0}`+"\n"+block, output{}); back != want {
		t.Errorf("got %s", back)
	}
}
