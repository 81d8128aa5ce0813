package record

// A hole stands for an item that was removed from a list, so that later edits
// still find the others where they were. The walker takes it for a number.
const hole = '_'

func appendClosedUp(dst []byte, v Value) []byte {
	switch v.form {
	case formArray:
		dst = append(dst, '[')
		for item := range v.Elements() {
			if item.form != FormNumber || item.bytes()[0] != hole {
				dst = appendClosedUp(AppendComma(dst), item)
			}
		}
		return append(dst, ']')
	case formObject:
		dst = append(dst, '{')
		for name, member := range v.Members() {
			dst = appendClosedUp(append(name.AppendJSON(AppendComma(dst)), ':'), member)
		}
		return append(dst, '}')
	}
	return v.AppendJSON(dst)
}

// appendChanged appends container with the value at path replaced by v, or
// removed if v is missing. Objects on the way are made as needed.
func appendChanged(dst []byte, container Value, path []pathPart, v Value) ([]byte, bool) {
	if len(path) == 0 {
		return v.AppendJSON(dst), true
	}
	part, removed, ok := path[0], len(path) == 1 && !v.Exists(), true
	if part.name == "" {
		index := part.index
		if index < 0 {
			index += container.Len()
		}
		dst = append(dst, '[')
		for item := range container.Elements() {
			if index != 0 {
				dst = item.AppendJSON(AppendComma(dst))
			} else if removed {
				dst = append(AppendComma(dst), hole)
			} else {
				dst, ok = appendChanged(AppendComma(dst), item, path[1:], v)
			}
			index--
		}
		return append(dst, ']'), ok && container.Index(part.index).Exists()
	}
	if !container.IsNil() && container.form != formObject {
		return dst, false
	}
	dst = append(dst, '{')
	old, written := container.Member(part.name), removed
	for name, member := range container.Members() {
		if string(name.Bytes()) != part.name {
			dst = AppendMember(dst, name, member)
		} else if !written {
			dst, ok = appendChanged(AppendName(dst, part.name), old, path[1:], v)
			written = true
		}
	}
	if !written {
		dst, ok = appendChanged(AppendName(dst, part.name), old, path[1:], v)
	}
	return append(dst, '}'), ok
}

// With returns r's key and metadata with one of them, $key or $meta.NAME, set
// to v, or removed if v is missing.
func (x *Extra) With(f *Field, v Value) (*Extra, error) {
	var changed Extra
	if x != nil {
		changed = Extra{Key: x.Key, Meta: x.Meta}
	}
	target := &changed.Meta
	if f.path[0].name == "$key" {
		target = &changed.Key
	}
	text, ok := appendChanged(nil, JSON(*target), f.path[1:], v)
	if !ok || target == &changed.Meta && text[0] != '{' {
		return nil, Faultf(BadValue, "%s cannot be set to %s", f.name, v.Excerpt())
	}
	*target = appendClosedUp(nil, JSON(text))
	return &changed, nil
}
