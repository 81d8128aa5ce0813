package postgres

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/remote"
)

// Input declares the `postgres` input.
var Input = component.Spec[component.Input]{
	Kind:    "postgres",
	Summary: "Reads the rows of a query, and ends.",
	Doc: "Each row is a record. A durable run treats the result as it does a file: it skips the rows that it has read, and takes those that follow them. " +
		"So give the query an `ORDER BY` in which new rows come last. See [PostgreSQL](../postgres.md#reading-a-query).",
	Example: `
inputs:
  - postgres: {url: "postgres://weir@db/billing", query: "SELECT * FROM readings ORDER BY id"}`,
	New: func() component.Builder[component.Input] { return new(inputConfig) },
}

type inputConfig struct {
	query
	replaced string
}

func (c *inputConfig) Settings() []component.Setting {
	return append(c.settings(), component.Setting{Name: "replaced", Into: &c.replaced, Default: "stop", OneOf: []string{"stop", "new"},
		Doc: "What a durable run does when the result no longer starts with the rows that it has read. They might be counted twice, so it stops; `new` reads all the rows."})
}

func (c *inputConfig) Build(b *component.Build) (component.Input, error) {
	open := func(ctx context.Context, env *component.Env) ([]component.Source, error) {
		server, err := c.name()
		if err != nil {
			return nil, err
		}
		r := &reader{config: c, env: env, server: server, origin: &record.Origin{Source: b.Name}, identity: live.ClaimIdentity(env, b.Name, c.text)}
		r.ctx, r.stop = context.WithCancel(ctx)
		return []component.Source{r}, nil
	}
	return component.Input{Open: open}, c.prepare(b)
}

// A reader is a Source. It fetches in the background, so that a slow query holds up no commit.
// After a restart, or the loss of its connection, it runs the query again and passes over what it has read.
type reader struct {
	config   *inputConfig
	ctx      context.Context
	stop     context.CancelFunc
	env      *component.Env
	server   string
	origin   *record.Origin
	identity *live.Identity
	noteKey  string
	// batches is nil until fetching begins. end is set before it is closed.
	batches chan batch
	end     error

	// These belong to the fetching. result is nil until the query has been run, and digest is of what it has given.
	result *result
	digest *xxh3.Hasher
	read   progress
	// hasNew says that this run has passed rows on.
	hasNew bool
}

// A progress is how many rows have been read, and their hash. It is the note "read/ID".
type progress struct {
	rows int64
	hash [16]byte
}

// A batch is some rows, as JSON Lines.
type batch struct {
	text  []byte
	first int64
	after progress
}

func (r *reader) Read(c *component.Chunk) error {
	if r.batches == nil {
		return r.begin(c)
	}
	select {
	case b, more := <-r.batches:
		if !more {
			return r.end
		}
		r.fill(c, b)
		return nil
	default:
		return component.ErrNotYet
	}
}

func (r *reader) fill(c *component.Chunk, b batch) {
	c.Notes = []component.Note{{Key: r.noteKey, Value: record.AppendBytes(binary.AppendVarint(nil, b.after.rows), b.after.hash[:])}}
	c.Data = append(c.Data[:0], b.text...)
	c.Decode = func(data []byte, into *component.Decoded) {
		line := b.first
		for row := range bytes.Lines(data) {
			into.Add(into.Arena.Parse(row[:len(row)-1], r.origin, line))
			line++
		}
	}
}

// begin finds how far earlier runs got, and starts fetching. Its chunk has only notes.
func (r *reader) begin(c *component.Chunk) error {
	id, notes, err := r.identity.Resolve()
	if err != nil {
		return err
	}
	r.noteKey, c.Notes = "read/"+id, notes
	if err := r.recall(); err != nil {
		return err
	}
	r.batches = make(chan batch, 2)
	go func() {
		defer r.env.Wake()
		defer close(r.batches)
		defer r.disconnect()
		r.end = r.fetchAll()
		if r.ctx.Err() != nil {
			r.end = component.ErrNotYet // the run is stopping, and may still commit what it has read
		}
	}()
	return nil
}

func (r *reader) recall() error {
	stored, err := r.env.Notes.Get(r.noteKey)
	if stored == nil || err != nil {
		return err
	}
	note := record.NewReader(stored)
	r.read.rows = note.Int()
	copy(r.read.hash[:], note.Bytes())
	return note.Err()
}

// fetchAll returns io.EOF after the last row.
func (r *reader) fetchAll() error {
	for {
		text, count, err := r.fetch()
		if count == 0 || err != nil {
			return cmp.Or(err, io.EOF)
		}
		first := r.read.rows + 1
		_, _ = r.digest.Write(text) // a hash takes anything
		r.read, r.hasNew = progress{r.read.rows + count, r.digest.Sum128().Bytes()}, true
		r.batches <- batch{text, first, r.read}
		r.env.Wake()
	}
}

func (r *reader) fetch() (text []byte, count int64, _ error) {
	text = make([]byte, 0, r.env.ChunkSize+r.env.ChunkSize/8)
	err := remote.Retry(r.ctx, r.env, r.server, func() error {
		err := r.resume()
		if err == nil {
			text, count, err = r.result.appendRows(text[:0], math.MaxInt64, r.env.ChunkSize)
		}
		if err != nil {
			r.disconnect()
		}
		return classifyReading(err)
	})
	return text, count, err
}

var errReplaced = errors.New("the query's result no longer starts with the rows that were read")

// resume has the result stand just after the rows that have been read.
func (r *reader) resume() error {
	if r.result != nil {
		return nil
	}
	err := r.skipRead()
	switch {
	case !errors.Is(err, errReplaced):
		return err
	case r.hasNew:
		return remote.Permanentf("the connection was lost, and %w; give the query an ORDER BY in which new rows come last, and run it again", err)
	case r.config.replaced == "stop":
		return remote.Permanentf("%w, %d of them, so some might be counted twice or missed; give the query an ORDER BY in which new rows come last, or set `replaced: new` to read all its rows as new ones", err, r.read.rows)
	}
	r.env.Warn("%s: %v, so all its rows were read as new", r.origin.Source, err)
	r.disconnect()
	r.read = progress{}
	return r.skipRead()
}

func (r *reader) skipRead() (err error) {
	if r.result, err = r.config.start(r.ctx); err != nil {
		return err
	}
	r.digest = xxh3.New()
	var text []byte
	for left := r.read.rows; left > 0; {
		var count int64
		if text, count, err = r.result.appendRows(text[:0], left, r.env.ChunkSize); err != nil {
			return fmt.Errorf("passing over the rows that were read: %w", err)
		} else if count == 0 {
			return errReplaced
		}
		_, _ = r.digest.Write(text) // a hash takes anything
		left -= count
	}
	if r.read.rows > 0 && r.digest.Sum128().Bytes() != r.read.hash {
		return errReplaced
	}
	return nil
}

func (r *reader) disconnect() {
	if r.result != nil {
		r.result.close()
	}
	r.result = nil
}

func (r *reader) Close() error {
	r.stop()
	for more := r.batches != nil; more; {
		_, more = <-r.batches
	}
	return nil
}
