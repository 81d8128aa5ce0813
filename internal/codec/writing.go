package codec

import (
	"slices"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
)

// Writing is how an output's records become files. Outputs embed it in their settings.
type Writing struct {
	choice      choice[format.FileWriter]
	compression string

	chosen fileWriter
	// around is the compression of the whole file, or empty.
	around string
}

type fileWriter = configured[format.FileWriter]

func writesFiles(s *format.Spec) func() format.FileWriter { return s.WriteFiles }

const uncompressed = "none"

// Settings declares the settings that all outputs of files share.
func (w *Writing) Settings() []component.Setting {
	settings := w.choice.settings(writesFiles, "", "The default follows the file's extension, and is otherwise `jsonl`.")
	return slices.Insert(settings, 1, component.Setting{Name: "compression", Into: &w.compression, OneOf: []string{gzipped, zstdPacked, uncompressed},
		Doc: "The default follows the extension: `.gz` or `.zst`. Parquet is compressed inside, by default with Snappy."})
}

// Prepare checks the settings and completes them from a file's name, which may be empty. Call it from Build.
func (w *Writing) Prepare(b *component.Build, name string) error {
	extension, compression := extensions(name)
	spec, err := w.formatFor(name, extension)
	if err != nil {
		return err
	}
	chosen, err := w.choice.prepare(writesFiles, format.Setup{Build: b, Extension: extension}, func(f fileWriter) bool { return f.Spec == spec })
	if err != nil {
		return err
	}
	w.chosen = chosen[0]
	switch {
	case w.Converts() && compression != "":
		return component.Usagef("%s: %s is compressed inside; end the name in %s, and set `compression`", name, spec.Name, spec.Extensions[0])
	case w.Converts() || w.compression == uncompressed:
	case w.compression == "":
		w.around = compression
	default:
		w.around = w.compression
	}
	return nil
}

// unwritten are extensions that promise what no format gives.
var unwritten = []string{".xlsx", ".xls", ".ods", ".xml", ".zip"}

func (w *Writing) formatFor(name, extension string) (*format.Spec, error) {
	writers := slices.DeleteFunc(slices.Clone(formats), func(s *format.Spec) bool { return s.WriteFiles == nil })
	for _, spec := range writers {
		if spec.Name == w.choice.name || w.choice.name == "" && slices.Contains(spec.Extensions, extension) {
			return spec, nil
		}
	}
	if slices.Contains(unwritten, extension) {
		return nil, component.Usagef("%s: Weir does not write %s files; end the name in .csv, .jsonl or .parquet", name, extension)
	}
	return writers[0], nil
}

// Signature is the same for settings under which one file can be added to.
func (w *Writing) Signature() string {
	signature := w.chosen.Name
	if signer, ok := w.chosen.config.(format.Signer); ok {
		signature += " " + signer.Signature()
	}
	if w.around != "" {
		signature += ", " + w.around
	}
	return signature
}

// Pack compresses text as the file is, so that it can stand before or after what a Stream wrote.
func (w *Writing) Pack(text []byte) []byte {
	if w.around == "" || len(text) == 0 {
		return text
	}
	return appendCompressed(nil, text, w.around)
}

// Converts reports whether a Stream only stages the records, for a Converter. Such a file cannot be added to.
func (w *Writing) Converts() bool {
	_, stages := w.chosen.config.(format.Stager)
	return stages
}

// A Converter gives one output's staged files their final form.
type Converter = format.Converter

// NewConverter is for an output that Converts. It writes either one file, or several that must agree with
// each other and with memory, which is what the last run's converter gave.
func (w *Writing) NewConverter(several bool, memory []byte, warn func(string, ...any)) (Converter, error) {
	return w.chosen.config.(format.Stager).NewConverter(format.ConverterOptions{Several: several, Memory: memory, Compression: w.compression, Warn: warn})
}
