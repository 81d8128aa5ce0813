package state

import (
	"bytes"
	"encoding/binary"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// The first byte of a stored key.
const (
	bookmarkSpace = 'b'
	noteSpace     = 'n' // namespace, 0, key
	serialSpace   = 'q'
	stepSpace     = 's' // step name, 0, then one of the tables below
)

// A step's tables. The rows of cellTable and timerTable may be packed in runs: read them with scanTable, and change them with Commit.move.
const (
	countsTable    = 'c'
	filterTable    = 'f' // run, piece
	horizonTable   = 'h'
	logTable       = 'j' // serial
	runListTable   = 'l'
	pageTable      = 'p' // run, last fingerprint
	runTable       = 'r' // run
	sequenceTable  = 's'
	timerTable     = 't' // due, any rank, address
	cellTable      = 'v' // address
	inlineRunTable = 'x' // run
)

func stepPrefix(name string) []byte { return append(append([]byte{stepSpace}, name...), 0) }

// after returns the first key that is past every key with the prefix.
func after(prefix []byte) []byte {
	end := bytes.Clone(prefix)
	for len(end) > 0 {
		end[len(end)-1]++
		if end[len(end)-1] != 0 {
			return end
		}
		end = end[:len(end)-1]
	}
	return []byte{0xff}
}

// A subkey tells apart the cells, and the pages of lists, under one key.
type subkey struct {
	id   int64
	page uint32 // cellPage, tailPage, or from firstFullPage on
	kind uint8
}

const (
	cellPage = iota
	tailPage
	firstFullPage
)

func subkeyOf(sub component.Sub, page uint32) subkey { return subkey{sub.ID, page, sub.Kind} }

func (sk subkey) sub() component.Sub { return component.Sub{Kind: sk.kind, ID: sk.id} }

// An address is a key, a zero byte and a subkey. Addresses sort by key, then subkey.
const subkeySize = 1 + 1 + 8 + 4

func appendAddress(dst, key []byte, sk subkey) []byte {
	dst = appendOrdered(append(append(dst, key...), 0, sk.kind), sk.id)
	return binary.BigEndian.AppendUint32(dst, sk.page)
}

func splitAddress(address []byte) (key []byte, sk subkey, err error) {
	end := len(address) - subkeySize
	if end < 0 {
		return nil, sk, record.ErrDamaged
	}
	return address[:end], subkey{kind: address[end+1], id: readOrdered(address[end+2:]), page: binary.BigEndian.Uint32(address[end+10:])}, nil
}

// appendOrdered appends n so that bytes sort as numbers do.
func appendOrdered(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

func readOrdered(b []byte) int64 { return int64(binary.BigEndian.Uint64(b) ^ 1<<63) }
