package codec

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/rejects"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Reading is how an input's files become records. Inputs embed it in their settings.
type Reading struct {
	choice       choice[format.FileReader]
	encodingName component.Text

	schema   *record.Schema
	encoding encoding.Encoding
	// named is the format that the user named, if any, and candidates are those that a file could have.
	named      *fileReader
	candidates []fileReader
}

type fileReader = configured[format.FileReader]

func readsFiles(s *format.Spec) func() format.FileReader { return s.ReadFiles }

// Settings declares the settings that all inputs of files share.
func (r *Reading) Settings() []component.Setting {
	settings := r.choice.settings(readsFiles, "", "The default follows the other settings, the file's extension and its content. See [formats](../formats.md).")
	return slices.Insert(settings, 1, component.Setting{Name: "encoding", Into: &r.encodingName,
		Doc: "The text's encoding, such as `windows-1252`, `shift_jis` or `utf-16le`. The default is UTF-8, or what a byte-order mark says."})
}

// Prepare checks the settings. Call it from Build.
func (r *Reading) Prepare(b *component.Build) (err error) {
	r.schema = b.Schema
	if name := r.encodingName; name.Value != "" {
		if r.encoding, err = htmlindex.Get(name.Value); err != nil {
			return name.At.Errorf("unknown `encoding` %q; use a name such as windows-1252, iso-8859-2, shift_jis, gbk or utf-16le", name.Value)
		}
	}
	if r.Resumes() {
		r.dropOriginalSettings()
	}
	r.candidates, err = r.choice.prepare(readsFiles, format.Setup{Build: b}, func(f fileReader) bool {
		_, recognises := f.config.(format.Recogniser)
		return f.Name == r.choice.name || r.choice.name == "" && (recognises || len(f.Extensions)+len(f.Magic) > 0)
	})
	if err == nil && r.choice.name != "" {
		r.named = &r.candidates[0]
	}
	return err
}

// Resumes is the value for component.Input.Resumes.
func (r *Reading) Resumes() bool { return r.choice.name == rejects.Spec.Name }

// peekAtMagic also returns the format whose magic the input has, if any.
func peekAtMagic(in *format.Input) (format.Head, *format.Spec, error) {
	head, err := in.Peek(longestMagic)
	marked, undecided := byMagic(head.Text)
	if err == nil && undecided && head.Starved {
		err = component.ErrNotYet
	}
	return head, marked, err
}

// choose takes what peekAtMagic gave. It returns nil for a zip of other files.
func (r *Reading) choose(in *format.Input, head format.Head, marked *format.Spec) (*fileReader, error) {
	if r.named != nil && (marked == nil || hasMagic(r.named.Spec, head.Text)) {
		return r.named, nil
	}
	if r.named != nil && marked != &zipped {
		return nil, fmt.Errorf("it is %s, but `format` is %s", marked.Name, r.named.Name)
	}
	// Formats that are packed alike, as in a zip, are told apart by extension.
	for i, f := range r.candidates {
		if f.Binary && slices.Contains(f.Extensions, in.Extension) && (marked == nil || hasMagic(f.Spec, head.Text)) {
			return &r.candidates[i], nil
		}
	}
	if marked == &zipped {
		return nil, nil
	}
	if i := slices.IndexFunc(r.candidates, func(f fileReader) bool { return f.Spec == marked }); i >= 0 {
		return &r.candidates[i], nil
	}
	return r.chooseText(in)
}

// longestMagic is enough for any format's.
const longestMagic = 16

func hasMagic(spec *format.Spec, start []byte) bool {
	return slices.ContainsFunc(spec.Magic, func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) })
}

// byMagic returns the format whose files start so, or else whether more bytes could make it one.
func byMagic(start []byte) (_ *format.Spec, undecided bool) {
	for _, spec := range slices.Concat([]*format.Spec{&zipped}, formats) {
		if hasMagic(spec, start) {
			return spec, false
		}
		for _, magic := range spec.Magic {
			undecided = undecided || len(start) < len(magic) && strings.HasPrefix(magic, string(start))
		}
	}
	return nil, undecided
}

func (r *Reading) chooseText(in *format.Input) (*fileReader, error) {
	head, err := in.Head()
	if err != nil {
		return nil, err
	}
	var best *fileReader
	strongest := format.NoEvidence
	for i, f := range r.candidates {
		evidence := format.NoEvidence
		if recogniser, ok := f.config.(format.Recogniser); ok {
			evidence = recogniser.Recognise(head)
		}
		if slices.Contains(f.Extensions, in.Extension) {
			evidence = max(evidence, format.ByExtension)
		}
		if evidence > strongest {
			best, strongest = &r.candidates[i], evidence
		}
	}
	if strongest == format.ByDeclaration {
		return best, nil
	}
	return best, checkIsReadable(head)
}

// These would otherwise be taken for CSV.
var (
	markup       = regexp.MustCompile(`(?i)^<(\?xml|!doctype|html)[\s>]`)
	otherArchive = regexp.MustCompile(`^(BZh\d1AY&SY|.7zXZ\x00)`)
)

func checkIsReadable(head format.Head) error {
	const enough = 512
	start := head.Start()
	switch start = start[:min(len(start), enough)]; {
	case otherArchive.Match(start):
		return errors.New("it is a bzip2 or xz file; unpack it, or compress it with gzip or zstd")
	case markup.Match(start):
		return errors.New("it is a web page, such as a failed download leaves; get it as CSV, JSON or XML")
	}
	return nil
}
