package tester

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// check compares what an action expects with what find gives for each of its targets.
func (t *trial) check(a *action, find func(*action, component.Entry[*component.Node]) ([]record.Value, error)) error {
	fix := correction{action: a}
	for _, target := range a.targets {
		got, err := find(a, target)
		if err != nil {
			return err
		}
		want, err := t.expected(target.Value)
		if err != nil {
			return err
		}
		for i := range got {
			got[i] = a.narrow(got[i], want, i)
		}
		same := slices.EqualFunc(want, got, func(a, b record.Value) bool { return firstDifference("", a, b) == "" })
		if !same && !t.Update {
			t.failf(target.At, "%s: %s", strings.TrimSpace(a.verb+" "+target.Name), t.explain(want, got))
		}
		fix.add(target, got, same)
	}
	if t.Update && fix.isNeeded() {
		t.corrections = append(t.corrections, fix)
	}
	return nil
}

func (t *trial) expected(n *component.Node) (want []record.Value, err error) {
	for _, item := range n.Items {
		if item.Kind != component.MapNode {
			return nil, item.At.Errorf("expected a record here, such as {id: 1}")
		}
		want = append(want, record.JSON(item.AppendJSON(nil)))
	}
	if n.Kind != component.ScalarNode {
		return want, nil
	}
	text, err := os.ReadFile(t.file.beside(n.Text))
	if err != nil && (!t.Update || !errors.Is(err, fs.ErrNotExist)) {
		return nil, n.At.Errorf("%v; `weir test --update` writes the file", err)
	}
	arena, line := record.NewArena(record.NewSchema()), 0
	for row := range bytes.Lines(text) {
		line++
		if len(bytes.TrimSpace(row)) == 0 {
			continue
		}
		r := arena.Parse(bytes.TrimSpace(row), nil, 0)
		if r.Fault != nil {
			return nil, n.At.Errorf("%s must be JSON Lines, but line %d is not: %s", n.Text, line, r.Fault.Detail)
		}
		want = append(want, record.JSON(r.AppendPayload(nil)))
	}
	return want, nil
}

var usualReject = record.JSON([]byte(`{"reason":null,"record":null}`))

// narrow keeps only those fields of the index'th record that its expectation names, if the action asks for that.
func (a *action) narrow(got record.Value, want []record.Value, index int) record.Value {
	switch {
	case a.verb == expect && !a.partial:
		return got
	case len(want) > 0:
		return project(got, want[min(index, len(want)-1)])
	case a.verb == rejects:
		return project(got, usualReject)
	}
	return got
}

func project(v, shape record.Value) record.Value {
	if v.Kind() != record.KindObject || shape.Kind() != record.KindObject || shape.Len() == 0 {
		return v
	}
	text := []byte{'{'}
	for name, member := range v.Members() {
		if inner := shape.Member(name.String()); inner.Exists() {
			text = record.AppendMember(text, name, project(member, inner))
		}
	}
	return record.JSON(append(text, '}'))
}

func without(object record.Value, unwanted string) record.Value {
	text := []byte{'{'}
	for name, member := range object.Members() {
		if name.String() != unwanted {
			text = record.AppendMember(text, name, member)
		}
	}
	return record.JSON(append(text, '}'))
}

// firstDifference returns "" for values that differ only in the order of members and the spelling of numbers.
func firstDifference(path string, want, got record.Value) string {
	switch kind := want.Kind(); {
	case kind != got.Kind():
	case kind == record.KindObject:
		for _, object := range []record.Value{want, got} {
			for name := range object.Members() {
				inner := strings.TrimPrefix(path+"."+name.String(), ".")
				if found := firstDifference(inner, want.Member(name.String()), got.Member(name.String())); found != "" {
					return found
				}
			}
		}
		return ""
	case kind == record.KindArray && want.Len() == got.Len():
		items := slices.Collect(got.Elements())
		for i, item := range slices.Collect(want.Elements()) {
			if found := firstDifference(fmt.Sprintf("%s[%d]", path, i), item, items[i]); found != "" {
				return found
			}
		}
		return ""
	case bytes.Equal(want.Bytes(), got.Bytes()) || kind == record.KindNumber && sameNumber(want, got):
		return ""
	}
	return fmt.Sprintf("%s is %s, not %s", path, spell(got), spell(want))
}

func sameNumber(a, b record.Value) bool {
	n, _, errA := a.Number()
	m, _, errB := b.Number()
	return errA == nil && errB == nil && n.Cmp(m) == 0
}

func spell(v record.Value) string {
	if !v.Exists() {
		return "absent"
	}
	return v.Excerpt()
}

func (t *trial) explain(want, got []record.Value) string {
	headline := fmt.Sprintf("got %s, not %d", countOf(len(got)), len(want))
	wanted := slices.Clone(want)
	for i := min(len(want), len(got)) - 1; i >= 0; i-- {
		if found := firstDifference("", want[i], got[i]); found == "" {
			wanted[i] = got[i]
		} else if len(want) == len(got) {
			headline = fmt.Sprintf("in record %d, %s", i+1, found)
		}
	}
	if timing := t.plan.Timing; len(got) < len(want) && !t.finished && timing.Field != nil && timing.Lateness == nil {
		headline += " (with no `time.lateness`, what waits on time comes only at `finish`)"
	}
	// The first line is the command that would make the diff.
	_, body, _ := strings.Cut(string(diff.Diff("want", canonicalLines(wanted), "got", canonicalLines(got))), "\n")
	return headline + "\n" + shorten(body)
}

func countOf(records int) string { return english.Plural(records, "record", "") }

func canonicalLines(values []record.Value) (text []byte) {
	for _, v := range values {
		text = append(v.AppendCanonical(text), '\n')
	}
	return text
}

func shorten(text string) string {
	const most = 60
	lines := slices.Collect(strings.Lines(text))
	if len(lines) <= most {
		return text
	}
	return fmt.Sprintf("%s(%d more lines)", strings.Join(lines[:most], ""), len(lines)-most)
}

// checkLeftovers fails a test that ignored rejects, or the end of a stream that it looked at.
func (t *trial) checkLeftovers() {
	for _, name := range slices.Sorted(maps.Keys(t.streams)) {
		s := t.streams[name]
		switch left := s.take(false); {
		case len(left) > 0 && name == rejectsStream:
			t.failf(t.test.name.At, "rejected %s that no `rejects` expects\n%s", countOf(len(left)), shorten(string(canonicalLines(left))))
		case len(left) > 0 && s.checkedAt != nil:
			t.failf(s.checkedAt.at, "%s had %s after this, its last `expect`\n%s", name, countOf(len(left)), shorten(string(canonicalLines(left))))
		}
	}
}
