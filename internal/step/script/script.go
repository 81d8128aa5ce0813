// Package script is the `script` step.
package script

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "script",
	Summary: "Runs JavaScript or TypeScript for each record, over a session for each key.",
	Doc: "A script reads `payload`, keeps what it needs in `session.data`, and sends that on with `session.push()` or `session.flush()`. " +
		"With no `key` or `rules` there is no session, and `push(record)` is the only way out. " +
		"A script that throws rejects the record as `script_error`, emits nothing and leaves the session as it was. " +
		"[Scripts](../scripts.md) describes all that a script can use.",
	Example: `
time: {field: at}
steps:
  - script:
      key: user
      on_transform: |
        session.data.bytes = (session.data.bytes ?? 0) + payload.bytes;
        session.setTimeout(new Date(Date.now() + 30 * 60 * 1000));
      on_timeout: |
        session.data.user = session.key;
        await session.flush();`,
	New: func() component.Builder[component.Step] { return new(config) },
}

type config struct {
	key                    record.Key
	rules                  []record.Key
	onTransform, onTimeout *component.Text
	atFinish               string
	timeLimit              time.Duration
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "key", Into: &c.key, ShapesState: true, Doc: "The fields whose values name a record's session."},
		{Name: "rules", Into: &c.rules, ShapesState: true,
			Doc: "Alternative keys, each a field or a list of fields. The first whose fields the record has is used, and equal values meet in one session."},
		{Name: "on_transform", Into: &c.onTransform, Main: true, Required: true,
			Doc: "The script for each record, or the name of a `.js` or `.ts` file that holds it."},
		{Name: "on_timeout", Into: &c.onTimeout, Doc: "The script for a session whose deadline has passed. Without it, the session is flushed as `TIMEOUT`."},
		{Name: "at_finish", Into: &c.atFinish, Default: "flush", OneOf: []string{"flush", "discard"},
			Doc: "What becomes, when the run finishes, of sessions whose data has changed since their last push."},
		{Name: "time_limit", Into: &c.timeLimit, Default: "1s", Positive: true,
			Doc: "How long one call may take. A call that overruns is tried once more, and then stops the run."},
	}
}

// A step is what all of a script step's operators share.
type step struct {
	*config
	build              *component.Build
	transform, timeout *js.Program
	shapes             *value.Shapes
	fields             payloadFields
	audits             audits
}

// globals are the names that a script is given.
var globals = []string{"payload", "meta", "session", "push", "log", "console", "audit", "state", "store", "sharedStore"}

func (c *config) Build(b *component.Build) (component.Step, error) {
	if len(c.key) > 0 && len(c.rules) > 0 {
		return component.Step{}, b.At.Errorf("set `key` or `rules`, not both")
	}
	if slices.ContainsFunc(c.rules, func(rule record.Key) bool { return len(rule) == 0 }) {
		return component.Step{}, b.At.Errorf("each of `rules` needs at least one field")
	}
	// A pipeline cannot be paused or deleted in the middle of a call.
	if b.Jail() != nil && c.timeLimit > 30*time.Second {
		return component.Step{}, b.At.Errorf("on a server, `time_limit` can be at most 30s")
	}
	s := &step{config: c, build: b, shapes: value.NewShapes()}
	keyed := &component.Keyed{
		Routes:      []component.Route{s.route},
		NewOperator: func() (component.Operator, error) { return s.newOperator() },
		Timers:      component.Deadlines,
		Contents:    component.Contents{Codec: codec{s.shapes}, KeyNames: c.key.Labels(), Nouns: map[uint8]string{sessionKind: "sessions", storeKind: "stored values"}},
	}
	if b.Inspecting {
		return component.Step{Keyed: keyed}, nil
	}
	if err := s.compile(); err != nil {
		return component.Step{}, err
	}
	if s.uses("state") || s.uses("store") {
		keyed.Scope = component.AnyKey
	}
	keyed.Timers = component.Deadlines.If(s.hasSessions() && s.setsDeadlines())
	built := component.Step{Report: s.report, Remarks: []string{"on_transform " + s.transform.Verdict()}}
	if s.timeout != nil {
		built.Remarks = append(built.Remarks, "on_timeout "+s.timeout.Verdict())
	}
	if s.hasSessions() || keyed.Scope == component.AnyKey {
		built.Flow, built.Keyed, built.Merges = component.Flow{Keys: c.key}, keyed, s.hasSessions()
	} else {
		built.NewTransform = s.newTransform
	}
	return built, nil
}

func (c *config) hasSessions() bool { return len(c.key)+len(c.rules) > 0 }

// setsDeadlines goes by the method's name alone, since the session may reach it by any path.
func (s *step) setsDeadlines() bool { return s.timeout != nil || s.transform.NamesMember("setTimeout") }

func (s *step) uses(global string) bool {
	return s.transform.Uses(global) || s.timeout != nil && s.timeout.Uses(global)
}

func (s *step) compile() (err error) {
	if s.transform, err = js.CompileScript(*s.onTransform, s.build, globals); err != nil {
		return err
	}
	if s.onTimeout != nil {
		if s.timeout, err = js.CompileScript(*s.onTimeout, s.build, globals); err != nil {
			return err
		}
	}
	switch at := s.build.At; {
	case s.uses("sharedStore"):
		return at.Errorf("there is no `sharedStore`, because pipelines share no state; `store` is the same for one step")
	case !s.hasSessions() && (s.uses("session") || s.timeout != nil):
		return at.Errorf("a script has a session and a timeout only with `key` or `rules`; set one of them")
	case !s.hasSessions() && !s.uses("push") && !s.uses("audit") && !s.uses("log") && !s.uses("console"):
		return at.Errorf("this script sends nothing on; with no `key` or `rules`, end it with push(payload)")
	}
	s.fields.declare(s.transform.Reads("payload"), s.build.Schema)
	// Loading runs what the scripts import, so that `weir check` finds its mistakes.
	_, err = s.newOperator()
	if fault, ok := errors.AsType[*record.Fault](err); ok {
		return s.build.At.Errorf("%s", fault.Detail)
	}
	return err
}

func (s *step) route(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
	if len(s.rules) == 0 {
		key, err := s.key.AppendRequired(dst, r)
		return key, component.Sub{}, err
	}
	for _, rule := range s.rules {
		if key, absent := rule.Append(dst, r); absent == nil {
			return key, component.Sub{}, nil
		}
	}
	var tried []string
	for _, rule := range s.rules {
		tried = append(tried, strings.Join(rule.Labels(), " and "))
	}
	return dst, component.Sub{}, record.Faultf(record.MissingKey, "the record matches no rule: it needs %s", strings.Join(tried, ", or "))
}

func (s *step) report() component.Report {
	return component.Report{Audit: s.audits.figures(), Warnings: s.fields.mixedColumns(s.build.Name)}
}
