package filesink

import (
	"cmp"
	"encoding/json"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filenote"
)

// The kinds of note that an output has. The last two follow its prefix.
const (
	headNotes = "tree/"
	partNotes = "part/"
	pathNotes = "path/"
)

// A headNote finds an output's other notes, and its staged files, by its template.
type headNote struct {
	filenote.Location
	Tag    string `json:"tag"`
	Format string `json:"format"`
	// Serial counts the commits that have written anything beside the output's mark.
	Serial int64 `json:"serial,omitempty"`
	// Converted is what the files converted so far ask of later ones, such as their types.
	Converted json.RawMessage `json:"converted,omitempty"`
}

func (n *headNote) prefix() string { return "of/" + n.Tag + "/" }

// A pathNote is what has been written under one key.
type pathNote struct {
	// Number is that of its latest file, or of its latest rotation.
	Number int64 `json:"number,omitempty"`
	// The rest describes a file that is added to, as it is once the commit is
	// published. Anew is its extent instead if it was taken just before that.
	extent
	Anew    extent   `json:"anew,omitzero"`
	Columns []string `json:"columns,omitempty"`
	Format  string   `json:"format,omitempty"`
}

// A partNote describes a part that is not known to be published.
type partNote struct {
	Key    string `json:"key"`
	Number int64  `json:"number"`
	// Stage names its staged file, whose extent follows. A small addition has Inline in place of one.
	Stage string `json:"stage"`
	extent
	Inline []byte `json:"inline,omitempty"`
	// Text is the size of its records before compression.
	Text    int64    `json:"text"`
	Records int      `json:"records"`
	Columns []string `json:"columns,omitempty"`
	// Opened is in Unix milliseconds.
	Opened int64 `json:"opened"`
	// Source is the input file whose end closes it.
	Source string    `json:"source,omitempty"`
	Frame  frameNote `json:"frame,omitzero"`
	// Continues says that it has only records, and nothing that begins a file.
	Continues bool `json:"continues,omitempty"`
	Closed    bool `json:"closed,omitempty"`

	// The rest is for a closed part of a file that is added to. Base and BaseTail are that file's extent.
	Base     int64  `json:"base,omitempty"`
	BaseTail uint64 `json:"base_tail,omitempty"`
	// Adds says that it goes at the end of the file, and Header is what must come first if that is empty.
	Adds   bool   `json:"adds,omitempty"`
	Header []byte `json:"header,omitempty"`
	// Replaces says that it includes the file, with more columns. Alone names a staged file without it, in case it is taken.
	Replaces bool   `json:"replaces,omitempty"`
	Alone    string `json:"alone,omitempty"`
}

func (p *partNote) path() string { return numbered(p.Key, p.Number) }
func (p *partNote) base() extent { return extent{p.Base, p.BaseTail} }

func (s *sink) partKey(stage string) string { return s.head.prefix() + partNotes + stage }

// pathNote returns a copy of a key's note, as it will be once all is committed.
func (s *sink) pathNote(key string) (*pathNote, error) {
	past := new(pathNote)
	if known := cmp.Or(s.changed[key], s.committing[key]); known != nil {
		*past = *known
		return past, nil
	}
	value, err := s.env.Notes.Get(s.head.prefix() + pathNotes + key)
	if value == nil || err != nil {
		return past, err
	}
	return past, filenote.Decode(component.Note{Key: key, Value: value}, past)
}
