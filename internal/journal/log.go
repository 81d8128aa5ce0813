package journal

import (
	"errors"
	"fmt"

	"github.com/weir-stream/weir/internal/disk"
)

// A logWriter adds frames to one segment.
type logWriter struct {
	file          disk.File
	size, records int64
	bundle        bundle
	packer        packer
	frame         []byte
	// unwritten is the end of the log, which size counts. The file gets it at the next multiple of writeEvery, or from complete.
	unwritten []byte
}

const (
	fullBundle = 512 << 10
	// A file system takes large writes that are aligned in half the time.
	writeEvery = 256 << 10
	flushEvery = 16 * writeEvery
)

func (l *logWriter) addBatch(e *Encoder) error {
	l.records += int64(e.records)
	if len(e.frame) > 0 {
		return errors.Join(l.flush(), l.write(e.frame))
	}
	l.bundle.add(e.records, e.content)
	if l.bundle.size() < fullBundle {
		return nil
	}
	return l.flush()
}

// add writes a frame that has no records.
func (l *logWriter) add(kind Kind, c Content) error {
	if err := l.flush(); err != nil {
		return err
	}
	return l.write(l.packer.appendFrame(nil, kind, 0, c))
}

func (l *logWriter) flush() error {
	b := &l.bundle
	if b.size() == 0 {
		return nil
	}
	l.frame = l.packer.appendFrame(l.frame[:0], ofBatches, b.records, b.Content)
	b.reset()
	b.records = 0
	return l.write(l.frame)
}

func (l *logWriter) write(frame []byte) error {
	for len(frame) > 0 {
		taken := min(len(frame), int(writeEvery-l.size%writeEvery))
		l.unwritten, frame = append(l.unwritten, frame[:taken]...), frame[taken:]
		l.size += int64(taken)
		if l.size%writeEvery != 0 {
			break
		}
		if err := l.writeOut(); err != nil {
			return err
		}
		// Starting to write pages out early leaves little for the next commit to wait for.
		if l.size%flushEvery == 0 {
			disk.StartFlushAndEvict(l.file, l.size)
		}
	}
	return nil
}

func (l *logWriter) writeOut() error {
	if len(l.unwritten) == 0 {
		return nil
	}
	if _, err := l.file.Write(l.unwritten); err != nil {
		return fmt.Errorf("cannot write the journal: %w", err)
	}
	l.unwritten = l.unwritten[:0]
	return nil
}

// complete gives the file all that was added.
func (l *logWriter) complete() error {
	if err := l.flush(); err != nil {
		return err
	}
	return l.writeOut()
}
