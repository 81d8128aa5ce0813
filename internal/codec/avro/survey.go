package avro

import (
	"bytes"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// A shape is what has been seen of the values in one place. It is stored, so that an output's later files agree with earlier ones.
type shape struct {
	// Name is that of a member.
	Name string `json:"name,omitempty"`
	// Kinds has a bit for each record.Kind. A member that was missing counts as null.
	Kinds uint8 `json:"kinds"`

	// Whole and Scale are the most digits before and after the point, and Wide says that a number is not an int64.
	Whole int  `json:"whole,omitempty"`
	Scale int  `json:"scale,omitempty"`
	Wide  bool `json:"wide,omitempty"`
	// Spelled says that numbers must be text: they are too long, or are keys such as 17.10, which is not 17.1.
	Spelled bool `json:"spelled,omitempty"`
	// NotTime says that some text is not a time in UTC.
	NotTime bool `json:"not_time,omitempty"`
	// WrittenScale is that of the last file that had decimals here.
	WrittenScale int `json:"written_scale,omitempty"`

	Items   *shape   `json:"items,omitempty"`
	Members []*shape `json:"members,omitempty"`
	// Values replaces Members where there are too many names for a record.
	Values *shape `json:"values,omitempty"`

	index map[string]*shape
	// objects counts those seen here, and seenIn is the number of the last of its parent's that had this member.
	objects, seenIn int
}

const (
	maxFields = 2000
	// maxShapes bounds the members of all levels together.
	maxShapes = 20_000
	// mostDigits keeps a decimal within what can be read back.
	mostDigits = 200
)

func (s *shape) has(kind record.Kind) bool { return s.Kinds&(1<<kind) != 0 }

// A survey adds values to shapes.
type survey struct {
	isKey  func(name string) bool
	shapes int
}

// add takes the name of a member of the top level, and otherwise none.
func (u *survey) add(s *shape, v record.Value, name string, depth int) {
	switch v.Kind() {
	case record.KindNumber:
		s.addNumber(v, name != "" && u.isKey(name))
	case record.KindText:
		s.NotTime = s.NotTime || !isTime(v.Bytes(), name != "" && u.isKey(name))
	case record.KindArray:
		if s.Items == nil {
			s.Items = new(shape)
		}
		for element := range v.Elements() {
			u.add(s.Items, element, "", depth+1)
		}
	case record.KindObject:
		u.addObject(s, v, depth)
	}
	s.Kinds |= 1 << v.Kind()
}

func (s *shape) addNumber(v record.Value, isKey bool) {
	n, _, err := v.Number()
	var buf [48]byte
	full := n.Append(buf[:0])
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(full, []byte{'-'}), []byte{'.'})
	_, fits := n.Int64()
	s.Whole, s.Scale, s.Wide = max(s.Whole, len(whole)), max(s.Scale, len(fraction)), s.Wide || !fits
	s.Spelled = s.Spelled || err != nil || max(s.Whole, s.Scale) > mostDigits || isKey && !bytes.Equal(full, v.Bytes())
}

// isTime takes a key for a time only if it would be spelled the same when it is read.
func isTime(text []byte, isKey bool) bool {
	const shortest = len("2006-01-02T15:04:05Z")
	var t time.Time
	if len(text) < shortest || len(text) > len(".999999999")+shortest || text[len(text)-1] != 'Z' || t.UnmarshalText(text) != nil || t.Nanosecond()%1000 != 0 {
		return false
	}
	return !isKey || t.Format(time.RFC3339Nano) == string(text)
}

func (u *survey) addObject(s *shape, v record.Value, depth int) {
	s.objects++
	found := 0
	for name, value := range v.Members() {
		m := u.memberOf(s, name.Bytes())
		if m.seenIn != s.objects {
			m.seenIn = s.objects
			found++
		}
		if depth == 0 {
			u.add(m, value, name.Borrowed(), 1)
		} else {
			u.add(m, value, "", depth+1)
		}
	}
	if found >= len(s.Members) {
		return
	}
	for _, m := range s.Members {
		if m.seenIn != s.objects {
			m.Kinds |= 1 << record.KindNull
		}
	}
}

func (u *survey) memberOf(s *shape, name []byte) *shape {
	if s.Values != nil {
		return s.Values
	}
	if s.index == nil {
		s.index = map[string]*shape{}
		for _, m := range s.Members {
			s.index[m.Name] = m
		}
	}
	if m := s.index[string(name)]; m != nil {
		return m
	}
	u.shapes++
	if len(s.Members) == maxFields || u.shapes > maxShapes {
		s.becomeMap()
		return s.Values
	}
	m := &shape{Name: string(name)}
	if s.has(record.KindObject) { // earlier objects lacked it
		m.Kinds = 1 << record.KindNull
	}
	s.index[m.Name], s.Members = m, append(s.Members, m)
	return m
}

func (s *shape) becomeMap() {
	if s.Values == nil {
		s.Values = new(shape)
	}
	for _, m := range s.Members {
		s.Values.absorb(m)
	}
	s.Members, s.index = nil, nil
}

// absorb makes s hold the values of another shape too. Any objects in them become maps.
func (s *shape) absorb(other *shape) {
	s.Kinds |= other.Kinds
	s.Whole, s.Scale = max(s.Whole, other.Whole), max(s.Scale, other.Scale)
	s.Wide, s.Spelled, s.NotTime = s.Wide || other.Wide, s.Spelled || other.Spelled, s.NotTime || other.NotTime
	if other.Items != nil {
		if s.Items == nil {
			s.Items = new(shape)
		}
		s.Items.absorb(other.Items)
	}
	if other.has(record.KindObject) {
		other.becomeMap()
		s.becomeMap()
		s.Values.absorb(other.Values)
	}
}
