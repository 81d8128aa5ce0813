package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/weir-stream/weir/internal/record"
)

// A chunkWriter makes the pages of one column, for one row group after another. It
// uses the library's encodings but not its writer, whose boxed values cost more than all the rest.
type chunkWriter struct {
	name   string
	stored storedType
	codec  compress.Codec

	// The open page has a level for each row, and for those that are not null either codes or plain values.
	levels []byte
	codes  []int32
	plain  []byte
	// dictionary is for text and integers, and entries is its page. Once it is outgrown, later pages are plain.
	dictionary record.Interner
	entries    []byte
	isCoded    bool

	// pages are the closed ones, and head is the dictionary's.
	head, pages []byte
	about       meta.ColumnMetaData
	bounds
	err error

	body, encoded, packed []byte
	present               []record.Value
	texts                 [batchRows]record.InlineText
}

// bounds are a chunk's least and greatest value, by which a reader may skip it.
type bounds struct {
	least, greatest         int64
	leastText, greatestText []byte
	hasText                 bool
}

const (
	pageSize       = 256 << 10
	dictionarySize = 512 << 10
	// mostEntries is checked only after each batch of rows, and leaves room for one within what an Interner can number.
	mostEntries = 60_000
)

func (w *chunkWriter) begin() {
	w.dictionary.Reset()
	w.head, w.pages, w.entries = w.head[:0], w.pages[:0], w.entries[:0]
	w.isCoded = w.stored.isText || w.stored.toInt != nil && w.stored.request == nil
	w.bounds = bounds{least: math.MaxInt64, greatest: math.MinInt64}
	w.about = meta.ColumnMetaData{
		Type: *w.stored.PhysicalType(), Encoding: []meta.Encoding{meta.Plain, meta.RLE},
		PathInSchema: []string{w.name}, Codec: w.codec.CompressionCodec(),
	}
}

// add takes every so many of some cells. Pages end only after whole batches of rows, however the cells are handed over.
func (w *chunkWriter) add(cells []record.Value, stride int) {
	for len(cells) > 0 {
		count := min((batchRows-len(w.levels)%batchRows)*stride, len(cells))
		w.addToPage(cells[:count], stride)
		cells = cells[count:]
		w.endBatch()
	}
}

func (w *chunkWriter) endBatch() {
	if len(w.levels)%batchRows != 0 {
		return
	}
	isOutgrown := w.isCoded && w.hasOutgrownCodes()
	if isOutgrown || len(w.plain)+len(w.levels)+4*len(w.codes) >= pageSize {
		w.closePage()
	}
	w.isCoded = w.isCoded && !isOutgrown
}

// addColumn is add for so many rows of a block.
func (w *chunkWriter) addColumn(c *blockColumn, rows int) {
	const nils = 1<<record.KindMissing | 1<<record.KindNull
	rest := *c
	if len(c.codes) > 0 && c.kinds&nils == 0 {
		recoded := w.recode(c.distinct(), c.codes)
		rest.codes, rows = c.codes[recoded:], rows-recoded
	} else if len(c.codes) == 0 && c.kinds != 0 {
		var coded int
		rest.values, coded = w.codeInline(c.values, rows)
		rows -= coded
	}
	rest.eachBatch(rows, func(cells []record.Value) { w.add(cells, 1) })
}

// recode adds rows by their codes in a block, for as long as the chunk has codes too, and counts them.
func (w *chunkWriter) recode(distinct []record.Value, codes []byte) (done int) {
	// own has the chunk's code for each, plus one.
	var own [math.MaxUint8 + 1]int32
	for done < len(codes) && w.isCoded {
		batch := codes[done:min(done+batchRows-len(w.levels)%batchRows, len(codes))]
		recoded := slices.Grow(w.codes, len(batch))
		for _, code := range batch {
			if own[code] == 0 {
				own[code] = w.codeOf(distinct[code]) + 1
			}
			recoded = append(recoded, own[code]-1)
		}
		w.codes, w.levels = recoded, append(w.levels, allPresent[:len(batch)]...)
		done += len(batch)
		w.endBatch()
	}
	return done
}

// codeInline adds rows for as long as their values are short text or numbers and the chunk has codes, and counts them.
func (w *chunkWriter) codeInline(values record.Packed, rows int) (rest record.Packed, done int) {
	for done < rows && w.isCoded && w.stored.request == nil {
		var count int
		values, count = values.TakeInline(w.texts[:min(batchRows-len(w.levels)%batchRows, rows-done)])
		if count == 0 {
			break
		}
		w.codes = slices.Grow(w.codes, count)[:len(w.codes)+count]
		texts, codes := w.texts[:count], w.codes[len(w.codes)-count:]
		for i := w.dictionary.Recall(texts, codes); i < count; i += w.dictionary.Recall(texts[i:], codes[i:]) {
			w.dictionary.Intern(texts[i])
			w.addEntry(record.Spelled(texts[i].Bytes(), record.FormNumber))
		}
		w.levels = append(w.levels, allPresent[:count]...)
		done += count
		w.endBatch()
	}
	return values, done
}

// hasOutgrownCodes reports whether the dictionary is full, or has had enough values to show that few repeat.
func (w *chunkWriter) hasOutgrownCodes() bool {
	// So many repeats are to be expected among 40,000 values, which a dictionary can hold.
	const trial, leastRepeats = 2048, 50
	rows := int(w.about.NumValues) + len(w.levels)
	isFull := len(w.entries) > dictionarySize || w.dictionary.Len() > mostEntries
	return isFull || rows == trial && w.dictionary.Len() > trial-leastRepeats
}

func (w *chunkWriter) addToPage(cells []record.Value, stride int) {
	t, values := &w.stored, cells
	if stride == 1 && t.request == nil && !hasNil(cells) {
		w.levels = append(w.levels, allPresent[:len(cells)]...)
	} else {
		values = w.withoutNulls(cells, stride)
	}
	switch {
	case w.isCoded:
		codes := w.codes
		for _, v := range values {
			codes = append(codes, w.codeOf(v))
		}
		w.codes = codes
	case t.toInt != nil:
		w.plain = w.appendInts(w.plain, values)
	case t.isText:
		for _, v := range values {
			text := v.Bytes()
			w.plain = appendSized(w.plain, text)
			w.widen(text)
		}
	default:
		for _, v := range values {
			w.plain = t.appendPlain(w.plain, v)
		}
	}
}

func hasNil(cells []record.Value) bool {
	for i := range cells {
		if cells[i].IsNil() {
			return true
		}
	}
	return false
}

var allPresent = bytes.Repeat([]byte{1}, batchRows)

// withoutNulls adds the levels of some cells, and returns the values that they have.
func (w *chunkWriter) withoutNulls(cells []record.Value, stride int) []record.Value {
	present := w.present[:0]
	for i := 0; i < len(cells); i += stride {
		v := cells[i]
		if request := w.stored.request; request != nil && !v.IsNil() {
			v, _ = request.read(v)
		}
		w.levels = record.AppendBool(w.levels, !v.IsNil())
		if v.IsNil() {
			w.about.Statistics.NullCount++
		} else {
			present = append(present, v)
		}
	}
	w.present = present
	return present
}

func (w *chunkWriter) appendInts(dst []byte, values []record.Value) []byte {
	toInt, least, greatest := w.stored.toInt, w.least, w.greatest
	for _, v := range values {
		n := toInt(v)
		dst = binary.LittleEndian.AppendUint64(dst, uint64(n))
		least, greatest = min(least, n), max(greatest, n)
	}
	w.least, w.greatest = least, greatest
	return dst
}

// codeOf tells numbers apart by their spelling, so that each is read only once.
func (w *chunkWriter) codeOf(v record.Value) int32 {
	known := w.dictionary.Len()
	code := w.dictionary.InternText(v.Bytes())
	if w.dictionary.Len() > known {
		w.addEntry(v)
	}
	return code
}

func (w *chunkWriter) addEntry(v record.Value) {
	if !w.stored.isText {
		w.entries = w.appendInts(w.entries, []record.Value{v})
		return
	}
	text := v.Bytes()
	w.entries = appendSized(w.entries, text)
	w.widen(text)
}

func (b *bounds) widen(text []byte) {
	if b.hasText && min(len(text), len(b.leastText), len(b.greatestText)) >= 8 {
		start := binary.BigEndian.Uint64(text)
		if start > binary.BigEndian.Uint64(b.leastText) && start < binary.BigEndian.Uint64(b.greatestText) {
			return
		}
	}
	if !b.hasText || bytes.Compare(text, b.leastText) < 0 {
		b.leastText = append(b.leastText[:0], text...)
	}
	if !b.hasText || bytes.Compare(text, b.greatestText) > 0 {
		b.greatestText = append(b.greatestText[:0], text...)
	}
	b.hasText = true
}

func appendSized(dst, text []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(text))), text...)
}

func (w *chunkWriter) check(encoded []byte, err error) []byte {
	if w.err == nil {
		w.err = err
	}
	return encoded
}

func (w *chunkWriter) closePage() {
	if len(w.levels) == 0 {
		return
	}
	w.encoded = w.check((&rle.Encoding{BitWidth: 1}).EncodeLevels(w.encoded[:0], w.levels))
	w.body = appendSized(w.body[:0], w.encoded)
	header := meta.DataPageHeader{NumValues: int32(len(w.levels)), Encoding: meta.Plain, DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE}
	header.Statistics.NullCount = int64(bytes.Count(w.levels, []byte{0}))
	switch {
	case len(w.codes) > 0:
		header.Encoding = meta.RLEDictionary
		w.encoded = w.check(parquet.RLEDictionary.EncodeInt32(w.encoded[:0], w.codes))
		w.body = append(w.body, w.encoded...)
	case w.about.Type == meta.Boolean:
		w.body = appendBits(w.body, w.plain)
	default:
		w.body = append(w.body, w.plain...)
	}
	w.pages = w.appendPage(w.pages, meta.PageHeader{Type: meta.DataPage, DataPageHeader: thrift.New(header)}, w.body)
	w.about.NumValues += int64(len(w.levels))
	w.levels, w.codes, w.plain = w.levels[:0], w.codes[:0], w.plain[:0]
}

func appendBits(dst, bits []byte) []byte {
	for i, bit := range bits {
		if i%8 == 0 {
			dst = append(dst, 0)
		}
		dst[len(dst)-1] |= bit << (i % 8)
	}
	return dst
}

func (w *chunkWriter) appendPage(dst []byte, header meta.PageHeader, body []byte) []byte {
	w.packed = w.check(w.codec.Encode(w.packed[:0], body))
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(len(body)), int32(len(w.packed)), int32(crc32.ChecksumIEEE(w.packed))
	lead := w.check(thrift.Marshal(new(thrift.CompactProtocol), &header))
	w.about.TotalUncompressedSize += int64(len(lead) + len(body))
	w.about.TotalCompressedSize += int64(len(lead) + len(w.packed))
	return append(append(dst, lead...), w.packed...)
}

// end completes head and pages.
func (w *chunkWriter) end() error {
	w.closePage()
	if w.dictionary.Len() > 0 {
		header := meta.DictionaryPageHeader{NumValues: int32(w.dictionary.Len()), Encoding: meta.Plain}
		w.head = w.appendPage(w.head, meta.PageHeader{Type: meta.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, w.entries)
		w.about.Encoding = append(w.about.Encoding, meta.RLEDictionary)
	}
	const longestBound = 256
	switch s := &w.about.Statistics; {
	case w.least <= w.greatest:
		s.MinValue, s.MaxValue = binary.LittleEndian.AppendUint64(nil, uint64(w.least)), binary.LittleEndian.AppendUint64(nil, uint64(w.greatest))
	case len(w.leastText) > 0 && max(len(w.leastText), len(w.greatestText)) <= longestBound:
		s.MinValue, s.MaxValue = w.leastText, w.greatestText
	}
	return w.err
}

// placedAt describes the chunk, which starts at an offset in the file.
func (w *chunkWriter) placedAt(offset int64) meta.ColumnChunk {
	about := w.about
	about.DataPageOffset = offset + int64(len(w.head))
	if len(w.head) > 0 {
		about.DictionaryPageOffset = offset
	}
	return meta.ColumnChunk{MetaData: about}
}
