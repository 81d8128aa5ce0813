package schemas

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
)

// An Agreement is the schema that an output writes with.
type Agreement struct {
	Schema
	// Frame begins each message.
	Frame []byte
}

// PrepareOutput is Prepare for an output, which needs a subject.
func (r *Registry) PrepareOutput(setup format.Setup) error {
	if r == nil {
		return nil
	}
	if r.subject.Value == "" && setup.KafkaTopic == "" {
		return r.url.At.Errorf("`registry` needs a `subject` here, such as {url: ..., subject: usage-value}")
	}
	r.subject.Value = cmp.Or(r.subject.Value, setup.KafkaTopic+"-value")
	return r.Prepare(setup.Build)
}

// Agree registers an output's own schema or, if that has no text, takes its subject's latest. It waits while the registry is down.
func (r *Registry) Agree(ctx context.Context, env *component.Env, own Schema) (Agreement, error) {
	subject := r.subject.Value
	c, err := r.connect(env)
	if err != nil {
		return Agreement{}, err
	}
	if own.Text != "" {
		id, err := c.publish(ctx, subject, own)
		return Agreement{own, appendFrame(nil, id)}, err
	}
	const latest = -1
	stored, err := c.byVersion(ctx, subject, latest)
	switch {
	case errors.Is(err, errAbsent):
		return Agreement{}, fmt.Errorf("%s has no subject %s; give the output a `schema` file to register there", r.server(), subject)
	case err != nil:
		return Agreement{}, err
	case stored.Type != own.Type:
		return Agreement{}, fmt.Errorf("the subject %s is %s and not %s; check `format`", subject, stored.Type, own.Type)
	}
	schema, err := c.complete(ctx, stored.Schema)
	return Agreement{schema, appendFrame(nil, stored.ID)}, err
}
