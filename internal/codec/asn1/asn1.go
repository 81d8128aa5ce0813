// Package asn1 reads BER (X.690), as the modules that the pipeline names describe it.
//
// A walker finds the records in order, looking only at the headers around them. Workers then decode them.
package asn1

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-stream/weir/internal/codec/asn1/schema"
	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the format.
var Spec = format.Spec{
	Name:         "asn1",
	Binary:       true,
	ReadFiles:    func() format.FileReader { return new(reader) },
	ReadMessages: func() format.MessageReader { return new(reader) },
}

type reader struct {
	schema   []component.Text
	typeName component.Text
	records  component.Text
	carry    component.Map[string]
	readings component.Map[string]
	framing  string

	route *route
}

func (r *reader) Settings() []component.Setting {
	return []component.Setting{
		{Name: "schema", Into: &r.schema, Doc: "ASN.1: the modules' files, or folders of `.asn` and `.asn1` files."},
		{Name: "type", Into: &r.typeName, Doc: "ASN.1: the type of the values that follow one another in the input, as `Type` or `Module.Type`."},
		{Name: "records", Into: &r.records, Doc: "ASN.1: the path of the list or alternative, inside `type`, that holds the records."},
		{Name: "carry", Into: &r.carry, Doc: "ASN.1: the path starts at `type`, and the value must stand before the records."},
		{Name: "readings", Into: &r.readings, OneOf: readingNames, Doc: "ASN.1: how to read the octets of some types or members, such as `{Serial: tbcd}`."},
		{Name: "framing", Into: &r.framing, OneOf: []string{"32.297"}, Doc: "ASN.1: the standard whose file and record headers the input has."},
	}
}

func (r *reader) Prepare(setup format.Setup) error {
	if len(r.schema) == 0 || r.typeName.Value == "" {
		return setup.At.Errorf("`format: asn1` needs `schema`, the files of the modules, and `type`, the name of a type in them")
	}
	library, err := load(r.schema, *setup.Build)
	if err != nil {
		return err
	}
	t, err := library.Compile(r.typeName.Value)
	if errors.Is(err, schema.ErrNoType) {
		return r.typeName.At.Unknown("`type`", r.typeName.Value, library.TypeNames())
	} else if err != nil {
		return r.typeName.At.Errorf("%v", err)
	}
	root, used, err := compile(t, r.readings)
	if err != nil {
		return r.typeName.At.Errorf("%v", err)
	}
	for _, entry := range r.readings {
		if !used[entry.Name] {
			return entry.At.Errorf("%s has no string named %s, as a type or a member, to read as %s", r.typeName.Value, entry.Name, entry.Value)
		}
	}
	if r.route, err = newRoute(root, r.records, r.carry); err != nil {
		return err
	}
	r.route.hasHeaders = r.framing != ""
	return nil
}

func load(paths []component.Text, b component.Build) (*schema.Library, error) {
	b.Dir = cmp.Or(b.Home, b.Dir) // the modules are the pipeline's, even if the input is named on the command line
	library := new(schema.Library)
	for rank, path := range paths {
		hasModules := false
		for _, file := range moduleFiles(b.Path(path.Value)) {
			if b.Files != nil {
				b.Files.Reads(file, path.At)
			}
			text, err := readModule(file, b.Jail())
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				err = pathErr.Err
			}
			if err != nil {
				return nil, path.At.Errorf("cannot read %s: %v", file, err)
			}
			hasModules = library.Add(file, text, rank) || hasModules
		}
		if !hasModules {
			return nil, path.At.Errorf("%s has no ASN.1 module, which starts with NAME DEFINITIONS ::= BEGIN; in a folder, only .asn and .asn1 files are read", path.Value)
		}
	}
	return library, nil
}

// moduleFiles returns those in a folder, or else the path itself.
func moduleFiles(path string) (files []string) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return []string{path}
	}
	for _, entry := range entries {
		if extension := strings.ToLower(filepath.Ext(entry.Name())); !entry.IsDir() && (extension == ".asn" || extension == ".asn1") {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files
}

func readModule(path string, jail *component.Jail) (string, error) {
	if err := jail.Check(path); err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var text bytes.Buffer
	_, err = text.ReadFrom(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), record.MaxSize+1))
	if text.Len() > record.MaxSize {
		err = cmp.Or(err, fmt.Errorf("it is over %d MiB", record.MaxSize>>20))
	}
	return text.String(), err
}

func (r *reader) Open(in *format.Input) (format.Chunks, error) {
	head, err := in.Peek(format.HeadSize)
	if err != nil {
		return nil, err
	}
	if !r.route.hasHeaders && looksFramed(head.Text) {
		return nil, errors.New("it starts with the header of 3GPP TS 32.297; set `framing: \"32.297\"`")
	}
	return in.Stream(format.Layout{Framing: newFraming(r.route, in.Origin), Overhead: r.route.holder(len(r.route.path)).overhead()}), nil
}

// overhead is how much the defaults may add to a record.
func (n *node) overhead() (size int) {
	if n.structure == nil {
		return 0
	}
	for _, m := range n.expected {
		size += len(m.lead) + len(m.fallback)
	}
	return size
}
