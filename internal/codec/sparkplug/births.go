package sparkplug

// A birth is what a sender's birth certificate declared. It is never changed once it is known, and may be nil.
// It is stored as JSON, in the note GROUP/NODE/DEVICE.
type birth struct {
	Aliases map[uint64]string   `json:"aliases"`
	Types   map[string]datatype `json:"types"`
	// Connection is a node's `bdSeq`, which its death repeats.
	Connection *uint64 `json:"bdSeq,omitempty"`
	// InDoubt says that a later birth may have been missed.
	InDoubt bool `json:"in_doubt,omitempty"`
}

func (b *birth) nameOf(alias uint64) string {
	if b == nil {
		return ""
	}
	return b.Aliases[alias]
}

func (b *birth) typeOf(name string) datatype {
	if b == nil {
		return unknownType
	}
	return b.Types[name]
}

func (b *birth) isInDoubt() bool { return b != nil && b.InDoubt }

// isEndedBy reports whether a node's death is that of this life. A broker may announce an earlier life's after the next birth.
func (b *birth) isEndedBy(death []byte) bool {
	if b == nil || b.Connection == nil {
		return false
	}
	ended := readBirth(death)
	return ended != nil && ended.Connection != nil && *ended.Connection == *b.Connection
}

// readBirth returns nil for one that cannot be read, since the old aliases no longer hold either.
func readBirth(body []byte) *birth {
	p, err := readPayload(body)
	if err != nil {
		return nil
	}
	b := &birth{Aliases: map[uint64]string{}, Types: map[string]datatype{}}
	shared := map[uint64]bool{}
	w := walk{take: func(m metric) error {
		if m.name == "" {
			return nil
		}
		b.Types[m.name] = m.datatype
		if m.name == "bdSeq" {
			b.Connection = new(m.value.bits)
		}
		if m.hasAlias {
			other, isTaken := b.Aliases[m.alias]
			shared[m.alias] = shared[m.alias] || isTaken && other != m.name
			b.Aliases[m.alias] = m.name
		}
		return nil
	}}
	if w.payload(p) != nil {
		return nil
	}
	for alias, isShared := range shared {
		if isShared {
			delete(b.Aliases, alias)
		}
	}
	return b
}
