package host

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/goccy/go-yaml"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
)

// Hidden stands for a secret in what the server shows.
const Hidden = "[hidden]"

// Secrets are the values to keep out of a pipeline's messages. They are gathered
// while it is built, and then only read. A nil one has none.
type Secrets struct{ Values []string }

func (s *Secrets) add(value string) {
	// Hiding every "5" would only garble messages.
	const shortest = 4
	if len(value) >= shortest {
		quoted := strconv.Quote(value)
		s.Values = append(s.Values, value, quoted[1:len(quoted)-1])
		slices.SortFunc(s.Values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	}
}

// Recording returns a lookup that counts every value that it gives as a secret.
func (s *Secrets) Recording(lookup func(string) (string, bool)) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, ok := lookup(name)
		s.add(value)
		return value, ok
	}
}

// gather adds the secrets that are written out in a pipeline, and refuses one that has lost them.
func (s *Secrets) gather(root *component.Node) (err error) {
	const most = 1000
	found := 0
	mask(root, "", false, func(n *component.Node, secret string) {
		found++
		if secret == Hidden {
			err = n.At.Errorf("%s stands for a secret that the server does not show; write the secret, or ${env:NAME}", Hidden)
		} else if found > most {
			err = n.At.Errorf("a pipeline may have up to %d passwords, tokens and headers", most)
		} else {
			s.add(secret)
		}
	})
	return err
}

// Hide returns text without the secrets.
func (s *Secrets) Hide(text string) string {
	if s != nil {
		for _, value := range s.Values {
			text = strings.ReplaceAll(text, value, Hidden)
		}
	}
	return text
}

// HideIn returns an error whose message lacks the secrets.
func (s *Secrets) HideIn(err error) error {
	if err == nil || s.Hide(err.Error()) == err.Error() {
		return err
	}
	return hiddenError{s.Hide(err.Error()), err}
}

// explain hides secrets in a mistake's message, and adds what a server's user needs to know.
func (s *Secrets) explain(err error) error {
	usage, ok := errors.AsType[*component.UsageError](err)
	if !ok {
		return s.HideIn(err)
	}
	message := s.Hide(usage.Message)
	if strings.HasPrefix(message, "the environment variable ") {
		message += ", or the server was not started with --allow-env for it"
	}
	return usage.At.Errorf("%s", message)
}

// A hiddenError keeps its cause, by which a response's status is chosen.
type hiddenError struct {
	message string
	cause   error
}

func (e hiddenError) Error() string { return e.message }
func (e hiddenError) Unwrap() error { return e.cause }

var (
	secretName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)password|passwd|secret|^token$|[._]token$|credential|api.?key|ssl\.key\.pem|jaas`)
	})
	// Each has one group, which is the secret. A web hook's path is often its password.
	secretParts = []*regexp.Regexp{
		regexp.MustCompile(`^[a-z+]+://[^/:]*:(.+)@`),
		regexp.MustCompile(`^https?://[^/?]+[/?](.+)$`),
		regexp.MustCompile(`(?i)(?:^|[\s?&])(?:ssl)?password\s*=\s*('(?:\\.|[^'])*'|[^\s&]+)`),
	}
	fromEnvironment = regexp.MustCompile(`^(Bearer |Basic )?\$\{env:[^}]*\}$`)
)

// mask replaces the secrets under a node, and reports each. Steps have none, but may have fields with such names.
func mask(n *component.Node, name string, secret bool, found func(*component.Node, string)) {
	secret = secret || secretName().MatchString(name) || name == "headers" && n.Kind == component.MapNode
	for _, item := range n.Items {
		mask(item, name, secret, found)
	}
	for _, entry := range n.Entries {
		if entry.Name != "steps" && entry.Name != "types" && entry.Name != "schema" {
			mask(entry.Value, entry.Name, secret, found)
		}
	}
	switch {
	case n.Kind != component.ScalarNode || n.Text == "":
	case secret && !fromEnvironment.MatchString(n.Text):
		found(n, n.Text)
	case !secret:
		for _, pattern := range secretParts {
			if match := pattern.FindStringSubmatch(n.Text); match != nil && !fromEnvironment.MatchString(match[1]) {
				found(n, match[1])
			}
		}
	}
}

// Shown returns the definition's source or, if it has secrets, the same pipeline without them.
func (d Definition) Shown() string {
	root, err := pipeline.ParseYAML("", []byte(d.Source))
	if err != nil {
		return ""
	}
	changed := false
	mask(root, "", false, func(n *component.Node, secret string) {
		n.Text, n.Quoted, changed = strings.ReplaceAll(n.Text, secret, Hidden), true, true
	})
	if !changed {
		return d.Source
	}
	text := root.AppendJSON(nil)
	if json.Valid([]byte(d.Source)) {
		var indented bytes.Buffer
		err = json.Indent(&indented, text, "", "  ")
		text = indented.Bytes()
	} else {
		text, err = yaml.JSONToYAML(text)
	}
	if err != nil {
		return ""
	}
	return string(text)
}
