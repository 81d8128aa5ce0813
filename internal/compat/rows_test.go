//go:build linux

package compat_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weir-stream/weir/internal/weirtest/must"
)

// rows is `rows [-any-order] GOT WANT`: it compares two files of JSON values. There must be as
// many, but only the members that WANT names are compared, so a later release may add others.
func rows(ts *testscript.TestScript, _ bool, args []string) {
	anyOrder := args[0] == "-any-order"
	if anyOrder {
		args = args[1:]
	}
	got, err := decodeRows(ts.ReadFile(args[0]))
	ts.Check(err)
	want, err := decodeRows(ts.ReadFile(args[1]))
	ts.Check(err)
	if problem := rowsDiffer(got, want, anyOrder); problem != "" {
		ts.Fatalf("%s: %s\n%s", args[0], problem, ts.ReadFile(args[0]))
	}
}

func decodeRows(text string) (all []any, _ error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for decoder.More() {
		var row any
		if err := decoder.Decode(&row); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, nil
}

func rowsDiffer(got, want []any, anyOrder bool) string {
	if !anyOrder || len(got) != len(want) {
		return difference("rows", got, want)
	}
	for _, row := range want {
		i := slices.IndexFunc(got, func(candidate any) bool { return difference("", candidate, row) == "" })
		if i < 0 {
			return fmt.Sprintf("no row is %v", row)
		}
		got = slices.Delete(got, i, i+1)
	}
	return ""
}

// difference names the first place at which got is not as wanted. Numbers and times are compared by value.
func difference(path string, got, want any) string {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for _, name := range slices.Sorted(maps.Keys(want)) {
				if problem := difference(path+"."+name, got[name], want[name]); problem != "" {
					return problem
				}
			}
			return ""
		}
	case []any:
		if got, ok := got.([]any); ok {
			if len(got) != len(want) {
				return fmt.Sprintf("%s has %d items, want %d", path, len(got), len(want))
			}
			for i := range want {
				if problem := difference(fmt.Sprintf("%s[%d]", path, i), got[i], want[i]); problem != "" {
					return problem
				}
			}
			return ""
		}
	default:
		if canonical(got) == canonical(want) {
			return ""
		}
	}
	return fmt.Sprintf("%s is %v, want %v", path, got, want)
}

func canonical(value any) string {
	switch value := value.(type) {
	case json.Number:
		if exact, ok := new(big.Rat).SetString(value.String()); ok {
			return exact.String()
		}
	case string:
		if instant, err := time.Parse(time.RFC3339, value); err == nil {
			return instant.UTC().String()
		}
	}
	return fmt.Sprintf("%#v", value)
}

func TestRowsAreComparedByValue(t *testing.T) {
	for _, c := range []struct {
		got, want      string
		anyOrder, same bool
	}{
		{got: `{"n":1.50,"more":1}`, want: `{"n":1.5,"absent":null}`, same: true},
		{got: `{"at":"2025-07-01T02:00:00+02:00"}`, want: `{"at":"2025-07-01T00:00:00Z"}`, same: true},
		{got: `{"n":1} {"n":2}`, want: `{"n":2} {"n":1}`, anyOrder: true, same: true},
		{got: `{"n":1} {"n":2}`, want: `{"n":2} {"n":1}`},
		{got: `{"n":1} {"n":2}`, want: `{"n":1} {"n":1}`, anyOrder: true},
		{got: `{"n":1} {"n":1}`, want: `{"n":1}`, anyOrder: true},
		{got: `{"n":9007199254740993}`, want: `{"n":9007199254740992}`},
		{got: `{"n":"7"}`, want: `{"n":7}`},
		{got: `{}`, want: `{"n":0}`},
		{got: `{"n":[1,2]}`, want: `{"n":[1]}`},
	} {
		problem := rowsDiffer(must.Get(decodeRows(c.got))(t), must.Get(decodeRows(c.want))(t), c.anyOrder)
		if (problem == "") != c.same {
			t.Errorf("%s against %s: %q", c.got, c.want, problem)
		}
	}
}
