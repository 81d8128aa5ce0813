package xml

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/codec/xml/markup"
)

// A search tells a file that has no records today from one whose records have another name.
type search struct {
	// mustHaveRecords is set for a file that nothing but its content says is XML, as an error page may be.
	mustHaveRecords bool
	found           bool
	// sawParent says that the element which the path of `records` gives them has come.
	sawParent bool
	// suspect is the first element that could be a record, and misnamed the first such one in that parent or of their name.
	suspect, misnamed string
}

// noteOther takes the attributes of the innermost open element, which is not a record.
func (w *walker) noteOther(attributes []markup.Attribute) {
	if w.found {
		return
	}
	last := len(w.names) - 1
	name := w.names[last]
	dot := strings.LastIndexByte(string(w.target), '.')
	parent, own := w.target[:dot], string(w.target[dot+1:])
	w.sawParent = w.sawParent || parent != "" && parent.ends(w.names)
	isErrorPage := last == 0 && (bytes.EqualFold(name, []byte("html")) || bytes.EqualFold(name, []byte("error")))
	if w.misnamed == "" && (isErrorPage || strings.EqualFold(string(name), own)) {
		w.misnamed = string(name)
	}
	if last == 0 {
		return
	}
	holder := &w.open[last-1]
	repeats := bytes.Equal(holder.lastChild, name)
	holder.lastChild = name
	if w.misnamed == "" && repeats && parent != "" && parent.ends(w.names[:last]) {
		w.misnamed = string(name)
	}
	switch {
	case w.suspect != "":
	case repeats || slices.ContainsFunc(attributes, isData):
		w.suspect = string(name)
	case last > 1:
		w.suspect = string(w.names[last-1])
	}
}

func (w *walker) checkFound() error {
	switch {
	case w.found || w.target == "":
	case w.misnamed != "":
		return fmt.Errorf("it has no element %s, which `records` names, but it has <%s>", w.target, w.misnamed)
	case w.suspect != "" && !w.sawParent:
		return fmt.Errorf("it has no element %s, which `records` names, but it has <%s>; "+
			"if a file may have no records, name the element that holds them too, as in `records: PARENT.%[1]s`", w.target, w.suspect)
	case w.mustHaveRecords:
		return fmt.Errorf("it is XML with no element %s, which `records` names; if that is expected, set `format: xml`", w.target)
	}
	return nil
}
