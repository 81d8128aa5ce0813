package weir

import (
	"encoding"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// stored is the value of a keyed step's cell. It is kept as a varint of flags, then JSON with its length.
type stored[T any] struct {
	value    T
	hasTimer bool
}

const timerFlag = 1

func (s *stored[T]) AppendState(dst []byte) []byte {
	var flags uint64
	if s.hasTimer {
		flags |= timerFlag
	}
	return record.AppendBytes(binary.AppendUvarint(dst, flags), s.json())
}

// json panics, which fails the run before anything is committed, over a value such as NaN.
func (s *stored[T]) json() []byte {
	text, err := json.Marshal(&s.value)
	if err != nil {
		panic(fmt.Sprintf("weir: a key's %T cannot be stored: %v", s.value, err))
	}
	return text
}

type codec[T any] struct{}

func (codec[T]) Decode(_ component.Sub, r *record.Reader) (component.Value, error) {
	s := &stored[T]{hasTimer: r.Uint()&timerFlag != 0}
	if err := json.Unmarshal(r.Bytes(), &s.value); err != nil {
		return nil, fmt.Errorf("the stored state is not a %T: %v", s.value, err) //nolint:errorlint // it must not pass for a reject
	}
	return s, nil
}

func (codec[T]) Describe(dst, _ []byte, _ component.Sub, v component.Value) []byte {
	return append(record.AppendName(dst, "value"), v.(*stored[T]).json()...)
}

// checkStorable refuses a type of which encoding/json would lose or change a part without a word.
func checkStorable(t reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] || encodesItself(t) {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		return fmt.Errorf("it has a %s", t)
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return checkStorable(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			isEmbedded := field.Anonymous && field.Type.Kind() == reflect.Struct
			if !field.IsExported() && !isEmbedded || field.Tag.Get("json") == "-" {
				return fmt.Errorf("encoding/json leaves out the field %s of %s", field.Name, t)
			}
			if err := checkStorable(field.Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

func encodesItself(t reflect.Type) bool {
	switch reflect.New(t).Interface().(type) {
	case json.Unmarshaler, encoding.TextUnmarshaler:
		return true
	}
	return false
}
