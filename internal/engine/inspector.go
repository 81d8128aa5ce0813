package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// An Inspector explains and edits the committed state in a folder. It needs no
// pipeline file. Each row that it gives is a JSON object, valid during the call.
type Inspector struct {
	store    *state.Store
	manifest *manifest
	registry *component.Registry
	// built holds each *inspectedStep by name.
	built sync.Map
}

// Inspect opens a state folder that no run is using.
func Inspect(dir string, registry *component.Registry) (*Inspector, error) {
	store, err := state.Open(dir, state.Options{FS: disk.OS, Memory: inspectorMemory, MustExist: true})
	if err != nil {
		return nil, err
	}
	m, err := readManifest(store)
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return &Inspector{store: store, manifest: m, registry: registry}, nil
}

const inspectorMemory = 256 << 20

// Close releases the folder.
func (in *Inspector) Close() error { return in.store.Close() }

// Steps names the steps that have state.
func (in *Inspector) Steps() []string { return in.manifest.stepNames() }

// Sealed reports whether the state had been finished when it was opened.
func (in *Inspector) Sealed() bool { return in.manifest.sealed() }

// Saved returns what the state remembers of each step.
func (in *Inspector) Saved() map[string]*pipeline.Saved { return in.manifest.steps }

// Conflicts says, by step, how a pipeline would reinterpret or orphan a state.
func Conflicts(saved map[string]*pipeline.Saved, plan *pipeline.Pipeline) map[string][]string {
	conflicts, m := map[string][]string{}, manifest{steps: saved}
	for name := range saved {
		if differences := m.differences(plan, name); len(differences) > 0 {
			conflicts[name] = differences
		}
	}
	return conflicts
}

type inspectedStep struct {
	*state.View
	name   string
	keyed  *component.Keyed
	format record.TimeFormat
}

func (in *Inspector) step(name string) (*inspectedStep, error) {
	saved := in.manifest.steps[name]
	if saved == nil {
		return nil, component.Usagef("%s has no state for a step %q%s", in.store.Dir(), name, component.Suggest(name, in.Steps()))
	}
	if step, ok := in.built.Load(name); ok {
		return step.(*inspectedStep), nil
	}
	keyed, format, err := saved.Inspect(name, in.registry)
	if err == nil {
		keyed, err = in.manifest.resume(name, keyed, in.store)
	}
	if err != nil {
		return nil, err
	}
	step := &inspectedStep{in.store.View(name, keyed), name, keyed, format}
	in.built.Store(name, step)
	return step, nil
}

// A StateReader answers queries about committed state, in one folder or across a cluster.
type StateReader interface {
	Steps() []string
	// Counts returns the row that sums up a step.
	Counts(ctx context.Context, step string) ([]byte, error)
	Page(ctx context.Context, q Query) (Page, error)
}

// Overview is Counts with the step's settings as they were written, if those are known.
func (in *Inspector) Overview(name string) ([]byte, error) {
	row, err := in.Counts(context.Background(), name)
	if err != nil || in.manifest.steps[name].Written == nil {
		return row, err
	}
	return append(append(record.AppendName(row[:len(row)-1], "settings"), in.manifest.steps[name].Written...), '}'), nil
}

// Counts implements StateReader.
func (in *Inspector) Counts(ctx context.Context, name string) ([]byte, error) {
	step, err := in.step(name)
	if err != nil {
		return nil, err
	}
	counts, err := step.Counts()
	saved := in.manifest.steps[name]
	row := record.Text(name).AppendJSON([]byte(`{"step":`))
	row = record.Text(saved.Kind).AppendJSON(record.AppendName(row, "kind"))
	var nouns []string
	open := map[string]int64{} // several kinds may share a noun
	for kind, n := range counts {
		if noun, ok := step.keyed.Nouns[uint8(kind)]; ok {
			if !slices.Contains(nouns, noun) {
				nouns = append(nouns, noun)
			}
			open[noun] += n
		}
	}
	for _, noun := range nouns {
		row = strconv.AppendInt(record.AppendName(row, noun), open[noun], 10)
	}
	if step.keyed.Codec == nil && err == nil {
		var members int64
		err = step.Each(nil, nil, func(*state.Stored) bool { members++; return ctx.Err() == nil })
		row = strconv.AppendInt(record.AppendName(row, "keys"), members, 10)
	}
	// Not the manifest's copy, which a running engine leaves behind.
	stored, noteErr := in.store.Notes(engineNotes).Get(clockNote)
	err = errors.Join(err, noteErr)
	if stored != nil {
		if watermark := record.NewReader(stored).Time(); watermark != unset {
			row = step.format.Append(record.AppendName(row, "watermark"), watermark)
		}
	}
	return append(strconv.AppendBool(record.AppendName(row, "sealed"), in.manifest.sealed()), '}'), errors.Join(err, ctx.Err())
}

// Rows gives a step's state whose key starts with the given parts, until visit returns an error.
func (in *Inspector) Rows(name string, parts []record.Value, visit func(row []byte) error) error {
	step, err := in.step(name)
	if err != nil {
		return err
	}
	var row []byte
	var visitErr error
	err = step.Each(encodeKey(parts), nil, func(s *state.Stored) bool {
		row = step.appendRow(row[:0], s)
		visitErr = visit(row)
		return visitErr == nil
	})
	return errors.Join(err, visitErr)
}

func (s *inspectedStep) appendRow(row []byte, stored *state.Stored) []byte {
	row = record.Text(s.name).AppendJSON(append(row, `{"step":`...))
	row = AppendKey(record.AppendName(row, "key"), stored.Key, s.keyed.KeyNames)
	clock, isClock := stored.Value.(*state.SourceClock)
	switch {
	case isClock:
		return append(s.appendSourceClock(row, clock), '}')
	case stored.Member:
		row = s.format.Append(record.AppendName(row, "seen"), stored.Time)
	case stored.Value == nil:
		row = strconv.AppendInt(record.AppendName(row, "held_values"), int64(stored.ListItems), 10)
	default:
		row = s.keyed.Codec.Describe(row, stored.Key, stored.Sub, stored.Value)
	}
	if stored.Due != component.NoTimer && stored.Due != component.AtFinish && s.keyed.Timers == component.Deadlines {
		row = s.format.Append(record.AppendName(row, "deadline"), stored.Due)
	}
	return append(row, '}')
}

func (s *inspectedStep) appendSourceClock(row []byte, clock *state.SourceClock) []byte {
	row = append(record.AppendName(row, "source_clock"), '{')
	if clock.Watermark != unset {
		row = s.format.Append(record.AppendName(row, "watermark"), clock.Watermark)
	}
	if held := clock.HeldAt(); held < clock.Watermark {
		row = s.format.Append(record.AppendName(row, "held_at"), held)
	}
	return append(row, '}')
}

// Delete removes all that a step holds under one whole key, and counts the pieces.
func (in *Inspector) Delete(name string, parts []record.Value) (int, error) {
	step, err := in.step(name)
	if err != nil {
		return 0, err
	}
	commit := in.store.NewCommit()
	deleted, err := step.Delete(commit, encodeKey(parts))
	if err != nil || deleted == 0 {
		return 0, err
	}
	return deleted, in.apply(commit)
}

// Reset removes a step's state, so that the step may be changed or taken out.
func (in *Inspector) Reset(name string) error {
	if in.manifest.steps[name] == nil {
		_, err := in.step(name)
		return err
	}
	commit := in.store.NewCommit()
	commit.DeleteStep(name)
	commit.DeleteNotes(outputNamespace(keeperKind), KeptFor(name))
	commit.SetNotes(engineNotes, component.Note{Key: stepNote + name})
	delete(in.manifest.steps, name)
	return in.apply(commit)
}

// Unseal lets state that was finished take input again. What it has read stays read.
func (in *Inspector) Unseal() error {
	commit := in.store.NewCommit()
	commit.SetNotes(engineNotes, component.Note{Key: sealedNote})
	delete(in.manifest.notes, sealedNote)
	return in.apply(commit)
}

func (in *Inspector) apply(commit *state.Commit) error {
	if err := commit.Apply(); err != nil {
		return err
	}
	return in.store.Tidy(true)
}

// Backup writes all committed state.
func (in *Inspector) Backup(w io.Writer) error { return in.store.Backup(w) }

// Restore makes a new state folder from a backup.
func Restore(backup io.Reader, dir string) error {
	mark := map[string][]component.Note{engineNotes: {{Key: restoredNote, Value: []byte(rand.Text())}}}
	return state.Restore(backup, dir, state.Options{FS: disk.OS, Memory: inspectorMemory}, mark)
}

func encodeKey(parts []record.Value) []byte {
	var key []byte
	for _, part := range parts {
		key = record.AppendKeyPart(key, part)
	}
	return key
}

// AppendKey appends an encoded key as an object if names fit its parts, and otherwise as an array.
func AppendKey(dst, key []byte, names []string) []byte {
	var parts []record.Value
	for len(key) > 0 {
		var part record.Value
		part, key = record.NextKeyPart(key)
		parts = append(parts, part)
	}
	if len(parts) > len(names) {
		dst = append(dst, '[')
		for _, part := range parts {
			dst = part.AppendJSON(record.AppendComma(dst))
		}
		return append(dst, ']')
	}
	dst = append(dst, '{')
	for i, part := range parts {
		dst = part.AppendJSON(record.AppendName(dst, names[i]))
	}
	return append(dst, '}')
}
