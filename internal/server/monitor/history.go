package monitor

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A Check is one of a window step's checks.
type Check struct {
	Name  string `json:"name"`
	Rule  string `json:"rule"`
	Level string `json:"level" enum:"warn,fail" doc:"What it is when it does not hold."`
}

// A history keeps a window step's latest rows. Workers only copy them; they are
// not read until somebody looks.
type history struct {
	settings string
	keyNames []string
	checks   []Check

	mu sync.Mutex
	// blocks hold rows, each after its time and size. Bytes in them never change.
	blocks    [][]byte
	size      int
	added     int64
	truncated bool

	indexing sync.Mutex
	index    *index
}

const (
	historySize = 32 << 20
	blockSize   = 256 << 10
	rowHeader   = 8 + 4
)

func newHistory(step pipeline.Step) *history {
	h := &history{settings: string(step.Saved.Settings), keyNames: step.Keyed.KeyNames}
	checks := record.JSON(step.Saved.Settings).Member("checks")
	if checks.Kind() != record.KindObject {
		return h
	}
	for name, rule := range checks.Members() {
		check := Check{Name: name.String(), Rule: rule.String(), Level: expr.Fail.String()}
		if rule.Kind() == record.KindObject {
			for setting, text := range rule.Members() {
				if setting.String() != "clear" {
					check.Rule = text.String()
				}
				if setting.String() == expr.Warn.String() {
					check.Level = expr.Warn.String()
				}
			}
		}
		h.checks = append(h.checks, check)
	}
	return h
}

// add keeps rows, and forgets the oldest that do not fit in room.
func (h *history) add(rows []*record.Record, room int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range rows {
		// A block ends a little early, so that the usual row does not make it grow.
		if n := len(h.blocks); n == 0 || len(h.blocks[n-1]) >= blockSize-blockSize/32 {
			h.blocks = append(h.blocks, make([]byte, 0, min(n, 1)*blockSize))
		}
		block := &h.blocks[len(h.blocks)-1]
		start := len(*block)
		*block = r.AppendPayload(append(binary.LittleEndian.AppendUint64(*block, uint64(r.Time)), 0, 0, 0, 0))
		binary.LittleEndian.PutUint32((*block)[start+8:], uint32(len(*block)-start-rowHeader))
		h.size += len(*block) - start
	}
	for h.added += int64(len(rows)); h.size > room; h.blocks = slices.Delete(h.blocks, 0, 1) {
		h.size, h.truncated = h.size-len(h.blocks[0]), true
	}
}

// eachRow visits the rows of some blocks.
func eachRow(blocks [][]byte, visit func(at record.Time, row []byte)) {
	for _, block := range blocks {
		for len(block) > 0 {
			end := rowHeader + int(binary.LittleEndian.Uint32(block[8:]))
			visit(record.Time(binary.LittleEndian.Uint64(block)), block[rowHeader:end:end])
			block = block[end:]
		}
	}
}
