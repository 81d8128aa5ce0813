package xlsx

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/klauspost/compress/zip"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/xml/markup"
	"github.com/weir-stream/weir/internal/component"
)

// A workbook is what its sheets share.
type workbook struct {
	parts
	size   int64
	sheets []sheet
	// related has the parts that it names, by id.
	related map[string]relation
	// from1904 says where its days count from.
	from1904 bool
	// isUncalculated says that the program which wrote it left the formulas to the one that opens it.
	isUncalculated bool
}

type sheet struct {
	name, part string
	isHidden   bool
}

type relation struct{ kind, part string }

// Holds reports whether a zip is a workbook.
func Holds(index *zip.Reader) bool {
	return slices.ContainsFunc(index.File, func(f *zip.File) bool { return partName(f.Name) == "/xl/workbook.xml" })
}

func openWorkbook(file *io.SectionReader) (*workbook, error) {
	start := make([]byte, len(compoundMagic))
	switch _, err := file.ReadAt(start, 0); {
	case err != nil:
		return nil, damaged(err)
	case string(start) == compoundMagic:
		return nil, errors.New("it is an .xls file, or has a password; save it as .xlsx without one")
	case !strings.HasPrefix(string(start), zipMagic):
		return nil, errors.New("it is not a workbook; if it is text, name its `format`")
	}
	index, err := zip.NewReader(file, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, damaged(err)
	}
	b := &workbook{parts: parts{}, size: file.Size()}
	for _, f := range index.File {
		f.CompressedSize64 = min(f.CompressedSize64, uint64(b.size))
		b.parts[partName(f.Name)] = f
	}
	if b.parts["/_rels/.rels"] == nil {
		return nil, errors.New("it is a zip, but not an Excel workbook; save it as .xlsx or, if it holds workbooks, remove `format`")
	}
	if b.related, err = b.relationsOf("/"); err != nil {
		return nil, err
	}
	main := b.partOf("officeDocument")
	if path.Ext(main) != ".xml" {
		return nil, errors.New("it is an office document of another kind, such as .xlsb; save it as .xlsx")
	}
	if b.related, err = b.relationsOf(main); err != nil {
		return nil, err
	}
	return b, b.each(main, b.takeTag)
}

func (all parts) relationsOf(owner string) (map[string]relation, error) {
	folder, name := path.Split(owner)
	related := map[string]relation{}
	return related, all.each(folder+"_rels/"+name+".rels", func(p *part) error {
		if !p.opens("Relationship") {
			return nil
		}
		target := p.attribute("Target")
		if !strings.HasPrefix(target, "/") {
			target = folder + target
		}
		if plain, err := url.PathUnescape(target); err == nil && all[partName(target)] == nil {
			target = plain
		}
		related[p.attribute("Id")] = relation{path.Base(p.attribute("Type")), partName(target)}
		return p.keep()
	})
}

// partOf returns the name of the one of some kind, or nothing.
func (b *workbook) partOf(kind string) (name string) {
	for _, r := range b.related {
		if r.kind == kind {
			name = max(name, r.part)
		}
	}
	return name
}

func (b *workbook) takeTag(p *part) error {
	switch {
	case p.opens("workbookPr"):
		b.from1904 = b.from1904 || p.isSet("date1904") // Excel has another of that name among its extensions
	case p.opens("calcPr"):
		b.isUncalculated = p.isSet("fullCalcOnLoad")
	case p.opens("sheet"):
		r, isKnown := b.related[p.attribute("id")]
		if !isKnown {
			return damaged(fmt.Errorf("it lacks the sheet %.80s", p.attribute("name")))
		}
		if r.kind == "worksheet" {
			b.sheets = append(b.sheets, sheet{p.attribute("name"), r.part, strings.HasSuffix(strings.ToLower(p.attribute("state")), "hidden")})
		}
		return p.keep()
	}
	return nil
}

// A SheetsError says that `sheet` is needed.
type SheetsError struct{ Names []string }

func (e *SheetsError) Error() string {
	return fmt.Sprintf("the sheets %s have data; name the one to read in `sheet`", english.WordSeries(e.Names, "and"))
}

// choose returns the sheet of that name or, given none, the one that a reader of the workbook would find data in.
func (b *workbook) choose(name string) (sheet, error) {
	if len(b.sheets) == 0 {
		return sheet{}, errors.New("it has no sheet of cells")
	}
	if name != "" {
		return b.sheetNamed(name)
	}
	for _, hidden := range []bool{false, true} {
		switch filled, err := b.withData(hidden); {
		case err != nil:
			return sheet{}, err
		case len(filled) == 1:
			return filled[0], nil
		case len(filled) > 1:
			return sheet{}, &SheetsError{namesOf(filled)}
		}
	}
	return b.sheets[0], nil
}

func (b *workbook) sheetNamed(name string) (sheet, error) {
	for _, simple := range []func(string) string{strings.ToLower, format.LooseName} {
		if i := slices.IndexFunc(b.sheets, func(s sheet) bool { return simple(s.name) == simple(name) }); i >= 0 {
			return b.sheets[i], nil
		}
	}
	return sheet{}, fmt.Errorf("it has no `sheet` %q%s", name, component.Suggest(name, namesOf(b.sheets)))
}

func namesOf(sheets []sheet) (names []string) {
	for _, s := range sheets {
		names = append(names, s.name)
	}
	return names
}

var errHasData = errors.New("a cell has a value")

func (b *workbook) withData(hidden bool) (filled []sheet, _ error) {
	results := map[string]error{}
	for _, s := range b.sheets {
		if s.isHidden != hidden {
			continue
		}
		err, isKnown := results[s.part]
		if !isKnown {
			err = b.each(s.part, findData)
			results[s.part] = err
		}
		if errors.Is(err, errHasData) {
			filled = append(filled, s)
		} else if err != nil {
			return nil, err
		}
	}
	return filled, nil
}

func findData(p *part) error {
	if p.opens("c") && p.tag.Kind == markup.Start {
		if err := p.nextTag(); err != nil {
			return damaged(err)
		}
		if p.tag.Kind == markup.Start || p.opens("f") {
			return errHasData
		}
	}
	return nil
}
