package postgres

import (
	"context"
	"math"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/remote"
)

// Table declares a query as a `lookup` table.
var Table = component.Spec[component.RowSource]{
	Kind:    "postgres",
	Summary: "The rows of a query.",
	New:     func() component.Builder[component.RowSource] { return new(tableConfig) },
}

type tableConfig struct {
	query
	refresh time.Duration
}

func (c *tableConfig) Settings() []component.Setting {
	return append(c.settings(), component.Setting{Name: "refresh", Into: &c.refresh, Default: "1m", Positive: true, Doc: "How often a live pipeline runs the query again."})
}

func (c *tableConfig) Build(b *component.Build) (component.RowSource, error) {
	newFetcher := func(env *component.Env, _ []string) (component.Fetcher, error) {
		server, err := c.name()
		return &queryTable{query: &c.query, env: env, server: server}, err
	}
	return component.RowSource{Name: "`" + c.shortName() + "`", Every: c.refresh, NewFetcher: newFetcher}, c.prepare(b)
}

// A queryTable connects for each fetch, so that it holds nothing of the database's in between.
type queryTable struct {
	query  *query
	env    *component.Env
	server string
	// hash is that of the rows that were last returned.
	hash xxh3.Uint128
}

func (t *queryTable) Fetch(ctx context.Context) (rows []byte, _ error) {
	err := remote.Retry(ctx, t.env, t.server, func() (err error) {
		rows, err = t.query.all(ctx)
		return classifyReading(err)
	})
	hash := xxh3.Hash128(rows)
	if err != nil || hash == t.hash {
		return nil, err
	}
	t.hash = hash
	return rows, nil
}

func (*queryTable) Disconnect() {}

func (q *query) all(ctx context.Context) ([]byte, error) {
	result, err := q.start(ctx)
	if err != nil {
		return nil, err
	}
	defer result.close()
	rows, _, err := result.appendRows([]byte{}, math.MaxInt64, math.MaxInt)
	return rows, err
}
