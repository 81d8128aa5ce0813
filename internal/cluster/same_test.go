package cluster

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

func TestAClusterWritesWhatOneProcessDoes(t *testing.T) {
	thorough(t)
	t.Parallel()
	for name, text := range map[string]string{
		"a chain of keys": Chain,
		"no keys":         Pipeline("  - filter: meter == 1"),
		"timers of timers": Pipeline(`
  - window: {key: user, session: {gap: 600ms}, measures: {n: count}}
  - name: again
    window: {key: n, sliding: {size: 3s, hop: 1s}, measures: {first: {first: user}}}` + Digest("first", "")),
		"one record to many keys": Pipeline(`
  - explode: {field: tags, index: position}
  - dedup: {key: [id, position]}
  - set: {twice: '[meter, meter + 1]'}
  - explode: {field: twice}
  - name: again
    dedup: {key: [id, position, twice]}` + Digest("region", "")),
		"a held watermark": Pipeline(`
  - dedup: {key: id}
  - diff: {key: [user, meter], counters: kwh}
  - spread: {counters: kwh, every: 1s, max_span: 20s}
  - window: {key: user, tumbling: 2s, measures: {kwh: {sum: kwh}}}` + Digest("window_start", "")),
		"streams that meet": Pipeline(`
  - dedup: {key: id}
  - {name: first, set: {first: 'true'}}
  - {name: both, from: [kafka, first], keep: [id, region, first]}` + Digest("region", "")),
		"sides that meet": Pipeline("  - dedup: {key: id}" + Digest("user", "from: [dedup, dedup.duplicates]")),
		"order":           Pipeline("  - order: {}" + Digest("user", "")),
		"a join": Pipeline(`
  - {name: some, filter: meter == 0}
  - {name: others, from: kafka, filter: meter != 0}
  - join: {left: some, right: others, key: user, within: 500ms, unmatched: keep}` + Digest("region", "from: [join, join.right_only]")),
		"a clock for each source": strings.Replace(Pipeline(`
  - dedup: {key: id}
  - diff: {key: [user, meter], counters: kwh, rise: trust}
  - spread: {counters: kwh, every: 1s}
  - window: {key: [meter, user], tumbling: 2s, measures: {kwh: {sum: kwh}}}
  - resample: {key: [user, meter], fields: kwh, every: 1s}`), "lateness: 1s", "lateness: 1s, source: user, backlog: 1h", 1),
		"samples": Pipeline("  - sample: {key: user, value: id, size: 3, expire: 5s}"),
	} {
		t.Run(name, func(t *testing.T) {
			s := fakeSite(t, 5, text)
			s.Scatter("in", 4, Readings(0, 6000)) // the last partition stays empty
			want, _ := s.Alone()
			s.fresh()
			Compare(t, s.Tail("out"), want)
		})
	}
}

func TestInputsWithDifferentNumbersOfPartitionsAreMerged(t *testing.T) {
	thorough(t)
	s := fakeSite(t, 3, strings.Replace(Chain, "topic: in}", "topic: [in, in2]}", 1))
	var some, others []string
	for i, value := range Readings(0, 6000) {
		if i%3 == 0 {
			some = append(some, value)
		} else {
			others = append(others, value)
		}
	}
	s.Scatter("in", 3, others)
	s.Scatter("in2", 2, some)
	want, _ := s.Alone()
	s.fresh()
	Compare(t, s.Tail("out"), want)
}

func byUser(partitions uint32) func(string) int {
	return func(value string) int {
		return int(crc32.ChecksumIEEE(record.JSON([]byte(value)).Member("user").Bytes()) % partitions)
	}
}

func declared(pipeline string) string {
	return strings.Replace(pipeline, "topic: in}", "topic: in, partitioned_by: user, partitioner: crc32}", 1)
}

func TestDeclaredPartitioningSparesShuffles(t *testing.T) {
	thorough(t)
	s := fakeSite(t, 4, declared(strings.Replace(Chain, "key: id,", "key: [id, user],", 1)))
	if layout := strings.Join(must.Get(Check(s.plan("out")))(t), "\n"); strings.Count(layout, "partitioned by user") != 3 || strings.Count(layout, "exchange") != 1 {
		t.Fatal(layout)
	}
	s.Produce("in", Readings(0, 6000), byUser(4))
	want, _ := s.Alone()
	s.fresh()
	Compare(t, s.Tail("out"), want)
}

func TestMembersComeAndGoWithAndWithoutTheirCaches(t *testing.T) {
	s := fakeSite(t, 4, Chain)
	// Spills store dedup's keys in another form, which expires by range.
	options, out, sent := engine.Options{SpillEvery: 7}, s.Tail("out"), 0
	feed := func() {
		for range 4 {
			s.Produce("in", Readings(sent, sent+700), func(string) int { return sent / 700 % 4 })
			sent += 700
		}
		before := out.Len()
		must.Eventually(t, "more rows", func() bool { return out.Len() > before })
	}
	kept := t.TempDir()
	first := s.start(kept, options)
	feed()
	stayed := first.held()
	second := s.start(t.TempDir(), options)
	must.Eventually(t, "sharing", func() bool { return len(first.running()) == 2 && len(second.running()) == 2 })
	for _, task := range first.held() {
		if task != stayed[task.number] {
			t.Errorf("partition %d stayed, but was started again", task.number)
		}
	}
	feed()
	first.stop()
	feed()
	s.start(kept, options)
	feed()
	second.stop()
	feed()
	want, _ := s.Alone()
	Compare(t, out, want)
	must.Eventually(t, "trimming", func() bool {
		start, _ := must.Get(s.Admin.ListStartOffsets(context.Background(), "weir-test.exchange"))(t).Lookup("weir-test.exchange", 0)
		return start.Offset > 0
	})
}

func TestAWarmCacheReadsOnlyWhatItMissed(t *testing.T) {
	thorough(t)
	s, dir := fakeSite(t, 1, Pipeline("  - diff: {key: id, counters: kwh, first: keep}")), t.TempDir()
	out, sent := s.Tail("out"), 0
	run := func(dir string, more int) (restored int) {
		m := s.start(dir, engine.Options{})
		s.Scatter("in", 1, Readings(sent, sent+more))
		sent += more
		must.Eventually(t, "the rows", func() bool { return out.Len() == sent })
		m.stop()
		_, after, _ := strings.Cut(m.logged(), "changes=")
		must.Succeed(t, json.Unmarshal([]byte(strings.Fields(after)[0]), &restored))
		return restored
	}
	run(dir, 5000)
	cold, warm := run(t.TempDir(), 100), run(dir, 20)
	if cold < 4750 || warm < 95 || warm > 300 {
		t.Errorf("a new cache read %d changes, and one that had missed 95 keys read %d", cold, warm)
	}
}

func TestRejectsKeepTheirPlaceThroughShuffles(t *testing.T) {
	s := fakeSite(t, 3, Pipeline("  - dedup: {key: id}\n  - diff: {key: user, counters: kwh}"))
	s.Produce("in", []string{`nonsense`, `{"at":1700000000000}`, `{"at":1700000000001,"id":"a","user":"u","kwh":"much"}`}, func(string) int { return 2 })
	m := s.fresh()
	must.Eventually(t, "starting", func() bool { return len(m.running()) == 3 })
	rejects := s.Tail("weir-test.rejects")
	must.Eventually(t, "three rejects", func() bool { return rejects.Len() == 3 })
	for i, want := range [][2]string{{"bad_value", `"step":"diff","source":"in/2","line":2`}, {"malformed", `"line":0`}, {"missing_key", `"step":"dedup","source":"in/2","line":1`}} {
		if row := rejects.Sorted()[i]; !strings.Contains(row, want[0]) || !strings.Contains(row, want[1]) {
			t.Errorf("got %s, want %v", row, want)
		}
	}
}

func TestQuietClosesTheLastWindows(t *testing.T) {
	for name, timing := range map[string]string{"by idleness": "time: {field: at, unit: ms, lateness: 0s, idle: 200ms}", "by the wall clock": ""} {
		t.Run(name, func(t *testing.T) {
			_, rest, _ := strings.Cut(Pipeline("  - dedup: {key: id}\n  - window: {key: region, tumbling: 500ms, measures: {n: count}}"), "\n")
			s := fakeSite(t, 3, timing+"\n"+rest)
			s.Scatter("in", 2, Readings(0, 200))
			s.fresh()
			out := s.Tail("out")
			must.Eventually(t, "every record in a row", func() bool {
				total := 0
				for _, text := range out.Sorted() {
					var row struct{ N int }
					must.Succeed(t, json.Unmarshal([]byte(text), &row))
					total += row.N
				}
				return total == 190
			})
		})
	}
}
