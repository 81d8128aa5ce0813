package kafka

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
)

// A mirror copies committed positions to a consumer group. It is for other
// people's tools, so its failure does not stop the run.
type mirror struct {
	env *component.Env
	// identity is nil once the group is known. Without one from the user, that is stem and part of the id.
	identity *live.Identity
	stem     string

	mu        sync.Mutex
	group     string
	positions kadm.Offsets
	changed   bool
	copied    time.Time
}

// copyAnywayEvery is within the least `offsets.retention.minutes`, after which brokers forget an offset that has not been committed again.
const copyAnywayEvery = 20 * time.Second

func newMirror(env *component.Env, config *inputConfig) *mirror {
	m := &mirror{env: env, group: config.group}
	if m.group == "" {
		name := strings.TrimSuffix(filepath.Base(config.file), filepath.Ext(config.file))
		m.identity = live.ClaimIdentity(env, config.name, config.selection.String())
		m.stem = "weir-" + regexp.MustCompile(`[^A-Za-z0-9_-]+`).ReplaceAllString(name, "_") + "-"
	}
	return m
}

// nameGroup returns the notes that keep the group's name. It is called once every input is open.
func (m *mirror) nameGroup() ([]component.Note, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.identity == nil {
		return nil, nil
	}
	id, notes, err := m.identity.Resolve()
	if err == nil {
		m.identity, m.group = nil, m.stem+id[:8]
		m.env.Log.Info("positions are copied to a consumer group", "group", m.group)
	}
	return notes, err
}

func (m *mirror) note(id partitionID, next int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.positions.AddOffset(id.topic, id.number, next, -1)
	m.changed = true
}

func (m *mirror) copy(ctx context.Context, admin *kadm.Client) {
	var due kadm.Offsets
	m.mu.Lock()
	if m.changed || time.Since(m.copied) > copyAnywayEvery {
		m.positions.Each(due.Add)
		m.changed, m.copied = false, time.Now()
	}
	group := m.group
	m.mu.Unlock()
	if len(due) == 0 {
		return
	}
	err := admin.CommitAllOffsets(ctx, group, due)
	if refusal, ok := errors.AsType[*kerr.Error](err); ok && !refusal.Retriable {
		m.env.Warn("positions could not be copied to the group %s, so lag tools will not see them: %v", group, err)
	} else if err != nil && refusal != kerr.UnknownTopicOrPartition {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.changed = true
	}
}
