package record

import (
	"bytes"
	"unsafe"
)

// An encoded key sorts as its parts do, null first, and holds no zero byte.
// A part is keyNull alone, or its text and keyEnd.
const (
	keyNull   = 1
	keyEnd    = 2
	keyEscape = 3 // precedes a byte up to keyEscape, raised by keyShift
	keyShift  = 4
)

// A Key is the fields that group records. Parts compare by their decoded text.
type Key []*Field

// Append appends r's encoded key. It also returns the first field that is
// missing or null, if there is one.
func (k Key) Append(dst []byte, r *Record) (key []byte, absent *Field) {
	for i, f := range k {
		// Most parts are short and are their own text, and are copied as one block of fixed size.
		const block = 32
		span := f.span(r)
		start, size := span.start(), span.size()
		if !span.isOwnText() || size > block || start+block > cap(r.body) || len(dst)+block >= cap(dst) {
			return k[i:].appendSlowly(dst, r)
		}
		to := unsafe.Add(unsafe.Pointer(unsafe.SliceData(dst)), len(dst))
		// A larger piece would be copied by a call.
		from := (*[2][block / 2]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(r.body)), start))
		(*[2][block / 2]byte)(to)[0] = from[0]
		(*[2][block / 2]byte)(to)[1] = from[1]
		*(*byte)(unsafe.Add(to, size)) = keyEnd
		dst = dst[:len(dst)+size+1]
	}
	return dst, nil
}

func (k Key) appendSlowly(dst []byte, r *Record) (key []byte, absent *Field) {
	for _, f := range k {
		v := f.Get(r)
		if v.IsNil() && absent == nil {
			absent = f
		}
		dst = AppendKeyPart(dst, v)
	}
	return dst, absent
}

// AppendUnsought is Append for fields that need not be there: their absence is never reported.
func (k Key) AppendUnsought(dst []byte, r *Record) []byte {
	for _, f := range k {
		if span := f.spanOnceFound(r); span.isOwnText() {
			dst = append(AppendShort(dst, span.Of(r.body)), keyEnd)
		} else {
			dst = AppendKeyPart(dst, f.Peek(r))
		}
	}
	return dst
}

// AppendRequired is Append for steps that reject a record without its whole key.
func (k Key) AppendRequired(dst []byte, r *Record) ([]byte, error) {
	key, absent := k.Append(dst, r)
	if absent != nil {
		return dst, Faultf(MissingKey, "the key field %s is missing or null", absent.name)
	}
	return key, nil
}

// AppendKeyPart appends one value to an encoded key.
func AppendKeyPart(dst []byte, v Value) []byte {
	switch {
	case v.IsNil():
		return append(dst, keyNull)
	case v.form == FormPlain:
		dst = append(dst, v.bytes()...)
	case v.form == formTime:
		dst = v.AppendBytes(dst)
	case v.Kind() == KindText:
		text := v.bytes()
		if v.form == FormEscaped {
			text = appendUnescaped(make([]byte, 0, 64), text, true)
		}
		for _, c := range text {
			if c <= keyEscape {
				dst, c = append(dst, keyEscape), c+keyShift
			}
			dst = append(dst, c)
		}
	default:
		dst = v.AppendCanonical(dst)
	}
	return append(dst, keyEnd)
}

// A Spelling has a bit for each part of a key that was not text, so that a
// step can write 7 as 7 and "7" as "7".
type Spelling uint64

// Spelling returns how r spells its key.
func (k Key) Spelling(r *Record) Spelling {
	var s Spelling
	for i, f := range k {
		if f.span(r).form() != FormPlain && f.Get(r).Kind() != KindText {
			s |= 1 << i
		}
	}
	return s
}

// AppendMembers appends an encoded key's fields to an unfinished object.
func (k Key) AppendMembers(dst, key []byte, s Spelling) []byte {
	for i, f := range k {
		if f.InPayload() {
			dst = AppendShort(AppendComma(dst), f.schema.slots[f.slot].spelled)
		} else {
			dst = AppendName(dst, f.Label())
		}
		isText := s&(1<<i) == 0
		if size := plainPrefix(key); isText && key[size] == keyEnd {
			dst, key = append(AppendShort(append(dst, '"'), key[:size]), '"'), key[size+1:]
			continue
		}
		var part Value
		if part, key = NextKeyPart(key); !isText && !part.IsNil() {
			part = JSON(part.bytes())
		}
		dst = part.AppendJSON(dst)
	}
	return dst
}

// Labels returns the label of each field.
func (k Key) Labels() []string {
	labels := make([]string, len(k))
	for i, f := range k {
		labels[i] = f.Label()
	}
	return labels
}

// KeyParts are the indexes of some of a key's parts, in order.
type KeyParts []int

// Select appends an encoded key with null for its other parts, less any after the last of these.
func (p KeyParts) Select(dst, key []byte) []byte {
	for i := 0; len(p) > 0 && len(key) > 0; i++ {
		size := 1
		if key[0] != keyNull {
			size += bytes.IndexByte(key, keyEnd)
		}
		if i == p[0] {
			dst, p = append(dst, key[:size]...), p[1:]
		} else {
			dst = append(dst, keyNull)
		}
		key = key[size:]
	}
	return dst
}

// NextKeyPart splits the first part, as text or null, off an encoded key.
func NextKeyPart(key []byte) (part Value, rest []byte) {
	if key[0] == keyNull {
		return Null(), key[1:]
	}
	end := bytes.IndexByte(key, keyEnd)
	text, rest := key[:end], key[end+1:]
	if bytes.IndexByte(text, keyEscape) < 0 {
		return TextBytes(text), rest
	}
	var decoded []byte
	for i := 0; i < len(text); i++ {
		if text[i] == keyEscape {
			i++
			decoded = append(decoded, text[i]-keyShift)
		} else {
			decoded = append(decoded, text[i])
		}
	}
	return TextBytes(decoded), rest
}
