package filesink

import (
	"io"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filenote"
)

// Refit returns the notes with which the output of one plain file, while no run is using it, goes on from new content of that file.
func Refit(notes component.Notes, stateDir, path string, content *io.SectionReader) ([]component.Note, error) {
	index, err := filenote.Load(notes, headNotes)
	if err != nil {
		return nil, err
	}
	var head headNote
	if _, known := index.Find(filenote.Locate(&component.Env{StateDir: stateDir}, path), &head); !known {
		return nil, component.Usagef("%s was last written by an earlier release; run the pipeline once, and then try again", path)
	}
	parts, err := notes.List(head.prefix() + partNotes)
	if err != nil {
		return nil, err
	}
	if len(parts) > 0 {
		return nil, component.Usagef("the last run was cut short, and %s lacks some of what it committed; run the pipeline once, and then try again", path)
	}
	refitted, err := notes.List(head.prefix() + pathNotes)
	if err != nil {
		return nil, err
	}
	for i, note := range refitted {
		var past pathNote
		if err := filenote.Decode(note, &past); err != nil {
			return nil, err
		}
		past.Anew = extent{}
		if past.extent, err = extentOf(content); err != nil {
			return nil, err
		}
		refitted[i] = filenote.Encode(note.Key, past)
	}
	return refitted, nil
}
