// Package postgres reads queries from PostgreSQL, and writes rows to its tables.
package postgres

import (
	"context"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
)

// Output declares the `postgres` output.
var Output = component.Spec[component.Output]{
	Kind:    "postgres",
	Summary: "Inserts or upserts rows in a PostgreSQL table, exactly once.",
	Doc: "The table must exist, and may be altered while Weir runs. Each field goes to the column of its name, in any letter case. " +
		"A column for which a record has no field gets its default or, in an update, keeps its value. " +
		"Values for date and timestamp columns are [read by Weir](../postgres.md#times), as the pipeline's `time` says, and the database converts the rest.\n\n" +
		"A row that the database refuses is rejected as `bad_value`, as is one with a field that has no column, unless `columns` is set. " +
		"Weir records how far it has got in the table `weir_positions`, which it makes in the same schema.",
	Example: `
outputs:
  - postgres: {url: "postgres://weir@db/billing", table: usage, key: [user_id, window_start]}`,
	New: func() component.Builder[component.Output] { return new(outputConfig) },
}

type outputConfig struct {
	server
	table        string
	key, columns []string
	live.Loss
}

func (c *outputConfig) Settings() []component.Setting {
	return slices.Concat(c.settings("1m"), []component.Setting{
		{Name: "table", Into: &c.table, Required: true, Doc: "The table, spelled as in SQL: `usage`, `billing.usage` or `'\"Usage\"'`."},
		{Name: "key", Into: &c.key, Doc: "The columns of a unique index. A row whose key is there already is then updated."},
		{Name: "columns", Into: &c.columns, Doc: "Write only these columns and the key, and leave other fields out."},
	}, c.Loss.Settings())
}

func (c *outputConfig) Build(b *component.Build) (component.Output, error) {
	shared := &SharedOutput{c, b}
	open := func(ctx context.Context, env *component.Env) (component.Sink, error) {
		return shared.Open(ctx, env, 0)
	}
	return component.Output{Open: open, Shared: shared}, c.prepare(b)
}

// A SharedOutput is an output as the members of a cluster use it, a partition at a time.
type SharedOutput struct {
	config *outputConfig
	build  *component.Build
}

// IsTransactional implements component.SharedOutput.
func (*SharedOutput) IsTransactional() bool { return true }

// Open is Output.Open for a partition, whose later owners have greater epochs. Outside a cluster the epoch is 0.
func (out *SharedOutput) Open(ctx context.Context, env *component.Env, epoch int64) (component.Sink, error) {
	c, b := out.config, out.build
	name, err := c.name()
	if err != nil {
		return nil, err
	}
	name += ", table " + c.table
	// Each would wait for rows that the other holds until the commit that they share.
	if !env.Claim(name) {
		return nil, b.At.Errorf("the table %s is written twice; use one output with several names in `from`", c.table)
	}
	var to live.Destination = &database{config: c, times: newTimes(b), durable: env.Durable, position: position{epoch: epoch}}
	if epoch > 0 {
		// This hides Screen. Partitions that kept rows locked until their next commit in Kafka would hold each other up.
		to = struct{ live.Destination }{to}
	}
	return live.OpenOutbox(ctx, env, live.Route{
		Destination: to, Name: b.Name, Target: name, Server: name, Loss: c.Loss,
		Forget: func(stream string) string {
			return "delete the row of weir_positions whose stream is " + stream + ", and run once with `lost: skip` on this output"
		},
	})
}
