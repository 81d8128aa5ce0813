package weir

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// settings declares the fields of the struct S as settings.
type settings[S any] struct {
	value    S
	declared []component.Setting
	// copies fill the slices whose items are decoded as another type.
	copies []func()
}

func (s *settings[S]) Settings() []component.Setting { return s.declared }

func (s *settings[S]) decoded() S {
	for _, fill := range s.copies {
		fill()
	}
	return s.value
}

func newSettings[S any]() (*settings[S], error) {
	s := new(settings[S])
	value := reflect.ValueOf(&s.value).Elem()
	if value.Kind() != reflect.Struct {
		return nil, fmt.Errorf("its settings are a %s, and must be a struct", value.Type())
	}
	for field, into := range value.Fields() {
		if !field.IsExported() {
			return nil, fmt.Errorf("the setting %s must be exported", field.Name)
		}
		setting := component.Setting{Name: snakeCase(field.Name), Doc: field.Tag.Get("doc"), Default: field.Tag.Get("default")}
		if setting.Into = s.target(into.Addr().Interface()); setting.Into == nil {
			return nil, fmt.Errorf("the setting %s cannot be a %s", field.Name, field.Type)
		}
		flags := map[string]*bool{"required": &setting.Required, "main": &setting.Main, "signed": &setting.Signed, "state": &setting.ShapesState}
		for word := range strings.FieldsFuncSeq(field.Tag.Get("weir"), func(r rune) bool { return r == ',' }) {
			if flags[word] == nil {
				return nil, fmt.Errorf("the setting %s has the tag %q; use required, main, signed or state", field.Name, word)
			}
			*flags[word] = true
		}
		s.declared = append(s.declared, setting)
	}
	return s, nil
}

// target returns what to decode a field into, or nil.
func (s *settings[S]) target(field any) any {
	switch field := field.(type) {
	case *string, *bool, *int, *float64, *time.Duration, *[]string, *[]bool, *[]int, *[]float64, *[]time.Duration:
		return field
	case *Field:
		return &field.field
	case *Number:
		return &field.exact
	case *[]Field:
		return through(&s.copies, field, func(f *record.Field) Field { return Field{f} })
	case *[]Number:
		return through(&s.copies, field, numberOf)
	}
	return nil
}

// through returns a slice to decode into, and adds the function that then fills field from it.
func through[Inner, Outer any](copies *[]func(), field *[]Outer, wrap func(Inner) Outer) *[]Inner {
	decoded := new([]Inner)
	*copies = append(*copies, func() {
		for _, item := range *decoded {
			*field = append(*field, wrap(item))
		}
	})
	return decoded
}

var wordBreak = regexp.MustCompile(`([a-z\d])([A-Z])|([A-Z])([A-Z][a-z]{2})`)

// snakeCase turns MaxRate into max_rate, APIKey into api_key and UserIDs into user_ids.
func snakeCase(name string) string {
	return strings.ToLower(wordBreak.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}
