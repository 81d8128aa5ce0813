package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

const firstTime = 1_700_000_000_000

func into(partition int) func(string) int { return func(string) int { return partition } }

// untidy returns records whose times repeat and stray, some so far as to be late. There are enough to fill the exchange's window.
func untidy(step int) (values []string) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range 6000 {
		values = append(values, fmt.Sprintf(`{"id":%d,"at":%d,"user":"u%d","region":"g%d","kwh":%d,"pad":"%s"}`,
			i, firstTime+step*(i/10-r.IntN(3)*r.IntN(8)), r.IntN(40), r.IntN(3), i, strings.Repeat("x", 400)))
	}
	return values
}

func TestTiedStrayAndLateTimesGiveOneProcessesRows(t *testing.T) {
	thorough(t)
	t.Parallel()
	const (
		sessions = "  - window: {key: [user, region], session: {gap: 400ms}, measures: {id: {last: id}}}"
		ends     = "\n  - name: ends\n    window: {key: region, tumbling: 3s, measures: {n: count, first: {first: id}, last: {last: id}}}"
	)
	for name, c := range map[string]struct {
		pipeline string
		step     int
	}{
		"all at one time": {Pipeline("  - dedup: {key: id}\n  - diff: {key: user, counters: kwh, decrease: negative}\n  - keep: [id, kwh]"), 0},
		"sessions":        {Pipeline("  - dedup: {key: id, keep: 5s}\n" + sessions + ends), 100},
		"a join":          {Pipeline("  - dedup: {key: id}\n" + sessions + ends + "\n    from: [kafka, window]"), 100},
		"declared":        {declared(Pipeline(sessions + ends)), 100},
		"order":           {Pipeline("  - order: {}\n  - keep: [id, user]" + Digest("user", "")), 100},
		"timeouts": {Pipeline(`
  - script:
      key: user
      on_transform: 'session.data.last = {id: payload.id, region: payload.region}; session.setTimeout(new Date(Date.now() + 300))'
      on_timeout: push(session.data.last)` + ends), 100},
	} {
		t.Run(name, func(t *testing.T) {
			s := fakeSite(t, 4, c.pipeline)
			s.Produce("in", untidy(c.step), byUser(4))
			want, _ := s.Alone()
			s.fresh()
			Compare(t, s.Tail("out"), want)
		})
	}
}

func TestASparsePartitionDoesNotHoldTheWatermark(t *testing.T) {
	thorough(t)
	t.Parallel()
	for name, own := range map[string][]int{"one record": {5998}, "hours apart": {0, 1, 5997, 5998}} {
		t.Run(name, func(t *testing.T) {
			s := fakeSite(t, 3, Pipeline("  - window: {key: user, tumbling: 1m, measures: {n: count}}"))
			values := map[bool][]string{}
			for i := range 6000 {
				at := firstTime + 1500*i
				if i%50 == 25 {
					at -= 600_000
				}
				values[slices.Contains(own, i)] = append(values[slices.Contains(own, i)], fmt.Sprintf(`{"at":%d,"user":"u%d"}`, at, i%7))
			}
			s.Scatter("in", 2, values[false])
			s.Produce("in", values[true], into(2))
			want, _ := s.Alone()
			s.fresh()
			Compare(t, s.Tail("out"), want)
		})
	}
}

func TestOneFastClockDoesNotEndTheMergeByTime(t *testing.T) {
	thorough(t)
	s := fakeSite(t, 3, Pipeline("  - diff: {key: [user, meter], counters: kwh, first: keep}"))
	alone, out, dir := s.Tail("alone"), s.Tail("out"), t.TempDir()
	for rows, produce := range []func(){
		func() {
			s.Produce("in", []string{fmt.Sprintf(`{"at":%d,"user":"fast","meter":0,"kwh":1}`, firstTime+(30*time.Minute).Milliseconds())}, into(0))
		},
		func() { s.Scatter("in", 3, Readings(1, 3000)) },
	} {
		produce()
		must.Succeed(t, engine.New(s.plan("alone"), engine.Options{StateDir: dir, Once: true}).Run(context.Background()))
		must.Eventually(t, "one process's rows", func() bool { return alone.Len() == 1+2999*rows })
		m := s.fresh()
		// Stopping at once leaves some partitions with news that they have yet to hear.
		must.Eventually(t, "a row", func() bool { return out.Len() > 0 })
		if rows > 0 {
			Compare(t, out, alone.Sorted())
		}
		m.stop()
	}
}

func TestAPartitionsDowntimeIsNotIdleness(t *testing.T) {
	thorough(t)
	for !tryDowntime(t) {
		t.Log("the machine stalled, so the stream may really have been idle; trying again")
	}
}

func tryDowntime(t *testing.T) (wasSteady bool) {
	wasSteady = true
	s := fakeSite(t, 2, strings.Replace(Pipeline("  - window: {key: user, tumbling: 200ms, measures: {n: count}}"), "lateness: 1s", "lateness: 0s, idle: 5s", 1))
	m, out, sent := s.fresh(), s.Tail("out"), 0
	must.Eventually(t, "starting", func() bool { return len(m.running()) == 2 })
	// Times move at a fifth of the wall clock's pace.
	var lastBegan time.Time
	feed := func(count, partition int) {
		for range count {
			began := time.Now()
			s.Produce("in", []string{fmt.Sprintf(`{"at":%d,"user":"u"}`, firstTime+20*sent)}, into(partition))
			wasSteady = wasSteady && (sent == 0 || time.Since(lastBegan) < 4*time.Second)
			sent, lastBegan = sent+1, began
			time.Sleep(100 * time.Millisecond)
		}
	}
	feed(15, 1)
	must.Eventually(t, "a row", func() bool { return out.Len() > 0 })
	m.release([]int32{1}, handOverLimit)
	feed(70, 1)
	m.take([]int32{1})
	feed(10, 1)
	must.Eventually(t, "catching up", func() bool { return out.Len() >= 9 || !wasSteady })
	feed(10, 0)
	if !wasSteady {
		m.stop()
		return false
	}
	want, _ := s.Alone()
	// The stream is now idle, so the cluster may go on to close the last window too.
	must.Eventually(t, "the rows", func() bool { return out.Len() >= len(want) })
	if got := out.Sorted(); !slices.Equal(got[:len(want)], want) || len(got) > len(want)+1 {
		t.Errorf("got %v, want %v", got, want)
	}
	return true
}
