package engine

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// A Subject is whatever is to be erased from a state.
type Subject interface {
	// HasKey is given an encoded key, and the names of its parts.
	HasKey(key []byte, names []string) bool
	HasRecord(payload []byte) bool
	HasReject(row []byte) bool
}

// An Erasure gathers the changes that take a subject out of a state, to be committed together.
type Erasure struct {
	in     *Inspector
	commit *state.Commit
	// Pieces counts the cells, keys and held records that go, and Rejects the open rejects.
	Pieces, Rejects int64
}

// Erase begins one, with all that the database holds of the subject.
func (in *Inspector) Erase(subject Subject) (*Erasure, error) {
	x := &Erasure{in: in, commit: in.store.NewCommit()}
	for _, name := range in.Steps() {
		if err := x.eraseFromStep(name, subject); err != nil {
			return nil, err
		}
	}
	return x, errors.Join(x.eraseUnmerged(subject), x.eraseRejects(subject))
}

func (x *Erasure) eraseFromStep(name string, subject Subject) error {
	step, err := x.in.step(name)
	if err != nil {
		return err
	}
	hasKey := func(key []byte) bool { return subject.HasKey(key, step.keyed.KeyNames) }
	var edit func(component.Value) int
	if holder, ok := step.keyed.Codec.(component.Holder); ok {
		edit = func(v component.Value) int { return holder.Forget(v, subject.HasRecord) }
	}
	deleted, err := step.Purge(x.commit, hasKey, edit)
	if err != nil {
		return err
	}
	x.Pieces += int64(deleted)
	prefix, namespace := KeptFor(name), outputNamespace(keeperKind)
	return x.in.store.ScanNotes(namespace, prefix, name+"\x01", false, func(note, _ []byte) bool {
		if key, _, _ := bytes.Cut(note[len(prefix):], []byte{0}); hasKey(key) {
			x.commit.SetNotes(namespace, component.Note{Key: string(note)})
		}
		return true
	})
}

func (x *Erasure) eraseUnmerged(subject Subject) error {
	var stored []byte
	reader, arena := record.NewReader(x.in.manifest.notes[unmergedNote]), record.NewArena(nil)
	for reader.More() {
		name, ordinal := reader.Bytes(), reader.Uint()
		var kept []byte
		var count uint64
		for range reader.Uint() {
			switch r := reader.Record(arena); {
			case r == nil:
				return reader.Err()
			case subject.HasRecord(r.Payload(nil)):
				x.Pieces++
			default:
				kept, count = r.AppendBinary(kept), count+1
			}
		}
		if count > 0 {
			stored = binary.AppendUvarint(binary.AppendUvarint(record.AppendBytes(stored, name), ordinal), count)
			stored = append(stored, kept...)
		}
	}
	x.commit.SetNotes(engineNotes, component.Note{Key: unmergedNote, Value: stored})
	return reader.Err()
}

func (x *Erasure) eraseRejects(subject Subject) error {
	store := x.in.store
	backlogs, err := readBacklogs(store)
	if backlogs == nil {
		return err
	}
	q := &rejectQueue{store: store, backlogs: backlogs}
	q.note = func(key string, value []byte) { x.commit.SetNotes(rejectNotes, component.Note{Key: key, Value: value}) }
	scanErr := store.ScanNotes(rejectNotes, openNote, openNote+"\xff", false, func(_, row []byte) bool {
		if subject.HasReject(row) {
			err = q.remove(FirstID(idOf(row)))
			x.Rejects++
		}
		return err == nil
	})
	q.seal()
	return errors.Join(err, scanErr)
}

// SetJournal has the erasure put another journal in place of the state's.
func (x *Erasure) SetJournal(index *journal.Index) {
	x.commit.SetNotes(journal.Namespace, indexNote(index))
}

// SetOutputNotes has it change those of a kind of output.
func (x *Erasure) SetOutputNotes(kind string, notes []component.Note) {
	x.commit.SetNotes(outputNamespace(kind), notes...)
}

// Commit stores the erasure. The database's files have the subject until Scrub.
func (x *Erasure) Commit() error { return x.commit.Apply() }

// Scrub leaves nothing that has been deleted in the database's files.
func (in *Inspector) Scrub() error { return in.store.Rewrite(state.Graft{}) }

// Search names the steps, and the namespaces of notes, that store something for which found is true.
func (in *Inspector) Search(found func(stored []byte) bool) (steps, namespaces []string, _ error) {
	return in.store.Search(found)
}

// EraseFromSnapshot copies one of a journal's snapshots, without a subject.
func (in *Inspector) EraseFromSnapshot(to io.Writer, from io.Reader, subject Subject) (err error) {
	store, err := state.Scratch(state.Options{FS: disk.OS, Memory: inspectorMemory})
	defer func() { err = errors.Join(err, store.Close()) }()
	if err != nil {
		return err
	}
	if err := store.Load(from); err != nil {
		return err
	}
	m, err := readManifest(store)
	if err != nil {
		return err
	}
	x, err := (&Inspector{store: store, manifest: m, registry: in.registry}).Erase(subject)
	if err != nil {
		return err
	}
	if err := x.Commit(); err != nil {
		return err
	}
	return journalStore{store}.Snapshot(to)
}
