package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
)

// A pageQuery is an engine.Query as it travels.
type pageQuery struct {
	Step string `json:"step"`
	// Key has nil for null.
	Key    [][]byte `json:"key"`
	Prefix []byte   `json:"prefix"`
	Search string   `json:"search,omitempty"`
	Cursor string   `json:"cursor"`
	Limit  int      `json:"limit"`
}

// answers has one for each partition that is running here.
func (m *Member) answers(ctx context.Context, q question) (all []answer) {
	if q.Counts == "" && q.Page == nil {
		return []answer{{Status: m.ownStatus()}}
	}
	for _, t := range m.held() {
		t.mu.Lock()
		run := t.run
		t.mu.Unlock()
		if run == nil {
			continue
		}
		a := answer{Partition: int(t.number), Watermark: run.Vitals().Watermark}
		if err := run.Inspect(func(in *engine.Inspector) error { return a.fill(ctx, in, q) }); errors.Is(err, engine.ErrNotOpen) {
			continue
		} else if err != nil {
			a = answer{Partition: a.Partition, Error: err.Error()}
		}
		all = append(all, a)
	}
	return all
}

func (a *answer) fill(ctx context.Context, in *engine.Inspector, q question) error {
	if q.Page == nil {
		row, err := in.Counts(ctx, q.Counts)
		a.Rows = []json.RawMessage{row}
		return err
	}
	query := engine.Query{Step: q.Page.Step, Prefix: string(q.Page.Prefix), Search: q.Page.Search, Cursor: q.Page.Cursor, Limit: q.Page.Limit}
	for _, text := range q.Page.Key {
		part := record.Null()
		if text != nil {
			part = record.TextBytes(text)
		}
		query.Key = append(query.Key, part)
	}
	page, err := in.Page(ctx, query)
	a.Rows, a.Cursors, a.Next = page.Rows, page.Cursors, page.Next
	return err
}

// askAll returns each partition's answer. Only a step knows how many parts make
// its whole key, so every partition is asked, whatever the key.
func (m *Member) askAll(ctx context.Context, q question) ([]answer, error) {
	if err := m.checkJoined(); err != nil {
		return nil, err
	}
	answers, missing := make([]answer, m.topics.partitions), make([]int, m.topics.partitions)
	for i := range missing {
		missing[i] = i
	}
	err := m.ask(ctx, q, answerLimit, func(a answer) bool {
		if i := slices.Index(missing, a.Partition); i >= 0 {
			answers[a.Partition], missing = a, slices.Delete(missing, i, i+1)
		}
		return len(missing) == 0
	})
	if err != nil {
		return nil, Unavailable(fmt.Sprintf("partitions %v did not answer; they may be moving between members, so try again shortly", missing))
	}
	for _, a := range answers {
		if a.Error != "" {
			return nil, fmt.Errorf("partition %d: %s", a.Partition, a.Error)
		}
	}
	return answers, nil
}

// Steps implements engine.StateReader.
func (m *Member) Steps() (names []string) {
	for _, step := range m.plan.Steps {
		if step.Keyed != nil {
			names = append(names, step.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Page implements engine.StateReader.
func (m *Member) Page(ctx context.Context, q engine.Query) (engine.Page, error) {
	if err := q.Check(); err != nil {
		return engine.Page{}, err
	}
	query := &pageQuery{Step: q.Step, Prefix: []byte(q.Prefix), Search: q.Search, Cursor: q.Cursor, Limit: q.Limit, Key: make([][]byte, len(q.Key))}
	for i, part := range q.Key {
		if !part.IsNil() {
			query.Key[i] = append([]byte{}, part.Bytes()...)
		}
	}
	answers, err := m.askAll(ctx, question{Page: query})
	if err != nil {
		return engine.Page{}, err
	}
	var pages []engine.Page
	for _, a := range answers {
		pages = append(pages, engine.Page{Rows: a.Rows, Cursors: a.Cursors, Next: a.Next})
	}
	return engine.MergePages(pages, q.Limit)
}

// Counts implements engine.StateReader. The watermark is that of the partition furthest behind.
func (m *Member) Counts(ctx context.Context, step string) ([]byte, error) {
	answers, err := m.askAll(ctx, question{Counts: step})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(answers, func(a answer) bool { return len(a.Rows) != 1 }) {
		return nil, errors.New("a member's answer is incomplete")
	}
	slowest, row := slices.MinFunc(answers, func(a, b answer) int { return a.Watermark.Compare(b.Watermark) }), []byte{'{'}
	for name, value := range record.JSON(slowest.Rows[0]).Members() {
		if value.Kind() != record.KindNumber || name.String() == "watermark" {
			row = record.AppendMember(row, name, value)
			continue
		}
		var sum int64
		for _, a := range answers {
			count, _ := strconv.ParseInt(string(record.JSON(a.Rows[0]).Member(name.String()).Bytes()), 10, 64)
			sum += count
		}
		row = strconv.AppendInt(record.AppendName(row, name.String()), sum, 10)
	}
	return append(row, '}'), nil
}
