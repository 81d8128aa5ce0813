// Package postgres writes rows to PostgreSQL.
package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
)

// Output declares the `postgres` output.
var Output = component.Spec[component.Output]{
	Kind:    "postgres",
	Summary: "Inserts or upserts rows in a PostgreSQL table, exactly once.",
	Doc: "The table must exist. Each field goes to the column of its name, in any letter case, and the database converts it. " +
		"A column for which a record has no field gets its default or, in an update, keeps its value. " +
		"A number for a date or timestamp column is read in the pipeline's `time.unit`.\n\n" +
		"A row that the database refuses is rejected as `bad_value`, as is one with a field that has no column, unless `columns` is set. " +
		"Weir records how far it has got in the table `weir_positions`, which it makes in the same schema.",
	Example: `
outputs:
  - postgres: {url: "postgres://weir@db/billing", table: usage, key: [user_id, window_start]}`,
	New: func() component.Builder[component.Output] { return new(config) },
}

type config struct {
	url             component.Text
	password, table string
	key, columns    []string
	live.Loss
}

func (c *config) Settings() []component.Setting {
	return append([]component.Setting{
		{Name: "url", Into: &c.url, Required: true, Doc: "A connection URL or string, as for psql, with `sslmode` and the rest. The `PG*` variables fill it in."},
		{Name: "password", Into: &c.password, Doc: "Write it as `${env:NAME}`."},
		{Name: "table", Into: &c.table, Required: true, Doc: "The table, spelled as in SQL: `usage`, `billing.usage` or `'\"Usage\"'`."},
		{Name: "key", Into: &c.key, Doc: "The columns of a unique index. A row whose key is there already is then updated."},
		{Name: "columns", Into: &c.columns, Doc: "Write only these columns and the key, and leave other fields out."},
	}, c.Loss.Settings()...)
}

func (c *config) Build(b *component.Build) (component.Output, error) {
	if len(c.columns) > 0 {
		c.columns = slices.Concat(c.columns, c.key)
	}
	settings, err := c.connector(b)
	if err != nil {
		return component.Output{}, err
	}
	open := func(ctx context.Context, env *component.Env) (component.Sink, error) {
		connection, err := settings()
		if err != nil {
			// The parser's own message quotes the URL.
			return nil, c.url.At.Errorf("`url` is not like postgres://USER@HOST:PORT/DATABASE, or names a file that cannot be read")
		}
		if c.password != "" {
			connection.Password = c.password
		}
		if connection.ConnectTimeout == 0 {
			connection.ConnectTimeout = 15 * time.Second
		}
		connection.RuntimeParams["client_encoding"] = "UTF8"
		if connection.RuntimeParams["application_name"] == "" {
			connection.RuntimeParams["application_name"] = "weir"
		}
		server := fmt.Sprintf("PostgreSQL at %s:%d/%s, table %s", connection.Host, connection.Port, connection.Database, c.table)
		// Each would wait for rows that the other holds until the commit that they share.
		if !env.Claim(server) {
			return nil, b.At.Errorf("the table %s is written twice; use one output with several names in `from`", c.table)
		}
		return live.OpenOutbox(ctx, env, live.Route{
			Destination: &database{config: c, connection: connection, times: b.Timing.Format(), durable: env.Durable},
			Name:        b.Name, Target: server, Server: server, Loss: c.Loss,
			Forget: func(stream string) string {
				return "delete the row of weir_positions whose stream is " + stream + ", and run once with `lost: skip` on this output"
			},
		})
	}
	return component.Output{Open: open}, nil
}
