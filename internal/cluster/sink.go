package cluster

import (
	"bytes"
	"context"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/kafka"
	"github.com/weir-stream/weir/internal/record"
)

// A sink holds an output's messages for the transaction that commits them. It
// is its own only Writer, since a partition has one worker.
type sink struct {
	ctx     context.Context
	env     *component.Env
	link    *link
	encoder *kafka.Encoder

	// blocks hold the messages since the last checkpoint, each with its length.
	blocks [][]byte
	size   int
	// sent is closed once those before have been committed.
	sent chan struct{}

	records          []*record.Record
	block, oneRecord []byte
}

// maxHeld is how much may be written before it has to be committed.
const maxHeld = 4 << 20

func (s *sink) NewWriter() component.Writer { return s }

func (s *sink) Encode(records []*record.Record) { s.records = records }

func (s *sink) Write(reject func(*record.Record, *record.Fault)) error {
	s.block = s.block[:0]
	for _, r := range s.records {
		if message, fault := s.encoder.Append(s.oneRecord[:0], r); fault != nil {
			reject(r, fault)
		} else {
			s.block, s.oneRecord = record.AppendBytes(s.block, message), message
		}
	}
	s.blocks, s.size = append(s.blocks, bytes.Clone(s.block)), s.size+len(s.block)
	if s.size > maxHeld {
		s.env.Hurry()
		select {
		case <-s.sent:
		case <-s.ctx.Done():
		}
	}
	return nil
}

func (s *sink) Checkpoint(bool) (component.Checkpoint, error) {
	blocks, sent := s.blocks, make(chan struct{})
	s.blocks, s.size, s.sent = nil, 0, sent
	return component.Checkpoint{
		Sync:    s.link.joining(func() error { return s.send(blocks) }),
		Publish: func() error { close(sent); return nil },
	}, nil
}

func (s *sink) send(blocks [][]byte) error {
	now := time.Now()
	for _, block := range blocks {
		for r := record.NewReader(block); r.More(); {
			message := r.Bytes()
			if err := s.link.makeRoom(s.encoder.Share(message)); err != nil {
				return err
			}
			s.encoder.Fill(s.link.next(), message, now)
			if err := s.link.added(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (*sink) Close() error { return nil }

// joining returns a Checkpoint's Sync that has the commit's transaction call part.
func (l *link) joining(part func() error) func() error {
	return func() error {
		l.parts = append(l.parts, part)
		return nil
	}
}
