package starter

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/codec/asn1"
	"github.com/weir-stream/weir/internal/codec/xlsx"
	"github.com/weir-stream/weir/internal/codec/xml"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

func listOf(items []string) string {
	spelled := make([]string, len(items))
	for i, item := range items {
		spelled[i] = scalar(item)
	}
	return "[" + strings.Join(spelled, ", ") + "]"
}

// settingsAskedFor returns, in YAML, a guess at those for whose lack a format has refused a file.
func settingsAskedFor(refusal error) (settings string) {
	if asked, ok := errors.AsType[*xml.NoRecordsError](refusal); ok {
		settings = "records: " + scalar(asked.Records) + " # the element that is a record"
		if len(asked.Lists) > 0 {
			settings += "\nlists: " + listOf(asked.Lists)
		}
	}
	if asked, ok := errors.AsType[*xlsx.SheetsError](refusal); ok {
		settings = "sheet: " + scalar(asked.Names[0]) + " # others with data: " + listOf(asked.Names[1:])
	}
	if readsEnvironment(settings) {
		return ""
	}
	return settings
}

// hasControls looks for those that no text has. A line end, a tab and the marks that old programs write are not among them.
func hasControls(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r < '\t' || r > '\r' && r < '\x1a' })
}

func (p *Profile) hasBinaryNames() bool {
	return slices.ContainsFunc(p.columns, func(c *column) bool { return hasControls(c.name) })
}

// isBinary reports whether a file's first lines are not text, and it has no format that says what it is.
func isBinary(path string) (found bool) {
	const enough = 3
	_ = readWith(path, "format: text", func(r *record.Record) error { // any other format is refused
		text := record.TextBytes(r.Payload(nil))
		if r.Fault == nil {
			text = record.JSON(text.Bytes()).Member("value")
		}
		if found = hasControls(text.String()); found || r.Line >= enough {
			return errEnough
		}
		return nil
	})
	return found
}

// berSettings returns those, besides `schema`, with which some modules read a file.
func berSettings(path string, modules []string) (string, error) {
	start, err := startOf(path)
	if err != nil {
		return "", component.Usagef("cannot read %s: %v", path, err)
	}
	found, err := asn1.Suggest(modules, start)
	if err != nil {
		return "", component.Usagef("%s: %v", path, err)
	}
	settings := fmt.Sprintf("format: asn1\ntype: %s # the one that fits the first values best", scalar(found.Type))
	if found.Records != "" {
		settings += "\nrecords: " + scalar(found.Records)
	}
	if found.IsFramed {
		settings += "\nframing: \"32.297\""
	}
	return settings, nil
}

func startOf(path string) ([]byte, error) {
	const enough = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	content, err := new(codec.Reading).Unpack(file)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, enough))
}
