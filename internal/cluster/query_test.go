package cluster

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// whenAvailable asks again while some of the cluster cannot answer.
func whenAvailable[T any](t *testing.T, ask func() (T, error)) (result T) {
	must.Eventually(t, "an answer", func() bool {
		var err error
		result, err = ask()
		if _, unavailable := errors.AsType[Unavailable](err); !unavailable {
			must.Succeed(t, err)
		}
		return err == nil
	})
	return result
}

func allPages(t *testing.T, reader engine.StateReader, q engine.Query) (rows []string) {
	for {
		page := whenAvailable(t, func() (engine.Page, error) { return reader.Page(context.Background(), q) })
		for _, row := range page.Rows {
			rows = append(rows, string(row))
		}
		q.Cursor = page.Next
		if len(page.Rows) > q.Limit {
			t.Fatalf("a page has %d rows", len(page.Rows))
		} else if page.Next == "" {
			return rows
		}
	}
}

func TestAnyMemberAnswersForAnyKey(t *testing.T) {
	s := fakeSite(t, 4, Chain)
	s.Scatter("in", 4, Readings(0, 700))
	want, dir := s.Alone()
	alone := must.Get(engine.Inspect(dir, builtin.Registry()))(t)
	defer alone.Close()
	members := []*member{s.fresh(), s.fresh()}
	Compare(t, s.Tail("out"), want)
	must.Eventually(t, "sharing", func() bool { return len(members[0].running()) == 2 && len(members[1].running()) == 2 })

	for _, q := range []engine.Query{
		{Step: "diff", Key: []record.Value{record.Text("u7"), record.Text("1")}, Limit: 5},
		{Step: "diff", Prefix: "u1", Limit: 7},
		{Step: "window", Limit: 13},
		{Step: "dedup", Limit: 150},
		{Step: "script", Limit: 1},
	} {
		want := allPages(t, alone, q)
		if len(want) == 0 {
			t.Fatalf("%+v finds nothing", q)
		}
		for _, m := range members {
			must.Eventually(t, "the same rows of "+q.Step, func() bool { return slices.Equal(allPages(t, m, q), want) })
		}
	}
	for _, step := range members[0].Steps() {
		want := string(must.Get(alone.Counts(context.Background(), step))(t))
		must.Eventually(t, want, func() bool {
			return string(whenAvailable(t, func() ([]byte, error) { return members[1].Counts(context.Background(), step) })) == want
		})
	}

	isBehind := func(m MemberStatus) bool {
		p := m.Partitions
		return !m.Answered || len(p) != 2 || p[0].Phase != Running || p[0].Lag != 0 || p[0].Watermark.IsZero()
	}
	must.Eventually(t, "a roster of two members that have caught up", func() bool {
		roster := whenAvailable(t, func() (Roster, error) { return members[0].Roster(context.Background()) })
		return len(roster.Members) == 2 && len(roster.Unassigned) == 0 && roster.Self == members[0].label && !slices.ContainsFunc(roster.Members, isBehind)
	})
}
