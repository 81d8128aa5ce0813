package streamdaq

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/record"
)

// A pipeline uses an extension by importing its module into an ordinary script or measure.

// use returns the line that imports an extension's kind under a name, and the expression for the extension.
func (t *task) use(e *extension, as string) (line, value string) {
	path := e.path
	if relative, err := filepath.Rel(fullPath(t.Dir), e.path); err == nil {
		path = "./" + relative
	}
	imported := e.kind
	if as != e.kind {
		imported += " as " + as
	}
	return fmt.Sprintf("import {%s} from %s;\n", imported, draft.Quote(filepath.ToSlash(path))), as + "[" + draft.Quote(e.name) + "]"
}

func (t *task) customSource(e *extension, params *draft.Object) source {
	const fixed = "the custom source chooses its input"
	params.Ignore("data_type", fixed)
	params.Ignore("schema", fixed)
	p, s := connectorParams(params), source{kind: "file"}
	given := draft.JSON(&draft.Node{Kind: component.MapNode, Entries: p.Rest()})
	answer, err := ask(e.host, record.Text(e.name), record.JSON([]byte(given)))
	if err != nil {
		t.Fail(p.At.Errorf("the source %s: %v", e.name, err))
		return s
	}
	if kind, inner := typeOf(t.Read(component.NodeOf(answer, p.At), *p), "type", "built-in input type", inputTypes); kind != "" {
		s = builtinSource(kind, inner)
	}
	if e.about.Member("transforms").IsTrue() {
		line, value := t.use(e, sourceKind)
		s.transform = fmt.Sprintf("%sconst rows = %s.transform(payload, %s);\nfor (const row of [rows ?? []].flat()) push(row);", line, value, given)
	}
	return s
}

func (t *task) customMeasure(e *extension, p *draft.Object) draft.Pairs {
	line, value := t.use(e, measureKind)
	columns := slices.Collect(e.about.Member("columns").Elements())
	list := "values"
	if e.about.Member("desc").IsTrue() {
		list = "[...values].reverse()"
	}
	// One column is kept by itself. For more, the window keeps whole rows.
	subject, data := draft.Field(columns[0].String()), []string{draft.Quote(columns[0].String()) + ": " + list}
	if len(columns) > 1 {
		subject, data = "*", draft.Each(columns, func(column record.Value) string {
			return fmt.Sprintf("%s: %s.map(row => row[%[1]s] ?? null)", draft.Quote(column.String()), list)
		})
	}
	sortBy := e.about.Member("sortBy")
	return draft.Pairs{
		"javascript", subject, "nulls", "count", "time_column", draft.If(!sortBy.IsNil(), draft.Field(sortBy.String())),
		"function", component.Scalar(fmt.Sprintf("%svalues => %s.compute({%s})", line, value, strings.Join(data, ", ")), p.At),
	}
}

// An assessment gives a field the verdict of an extension on a JavaScript expression.
type assessment struct {
	*extension
	field, subject string
}

func (t *task) assess(o *draft.Object, field, subject string) assessment {
	return assessment{t.Extensions.find(assessmentKind, o.Text("must_be")), field, subject}
}

func (t *task) runAssessments(flow *draft.Flow, assessments []assessment) {
	if len(assessments) == 0 {
		return
	}
	var imports, body string
	for i, a := range assessments {
		line, value := t.use(a.extension, fmt.Sprint(assessmentKind, i+1))
		imports, body = imports+line, body+fmt.Sprintf("payload[%s] = Boolean(%s(%s));\n", draft.Quote(a.field), value, a.subject)
	}
	flow.Name += " assessments"
	flow.Step("script", imports+body+"push(payload);")
}
