package pipeline

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/weir-stream/weir/internal/component"
)

var envReference = regexp.MustCompile(`\$\$\{env:|\$\{env:([^}]*)\}`)

// expandEnv returns n with each ${env:NAME} and ${env:NAME:-default} replaced. A
// value is only ever part of one scalar, so it cannot change the pipeline's
// structure. $${env: stands for those characters themselves.
func expandEnv(n *component.Node, lookup func(string) (string, bool)) (*component.Node, error) {
	expanded := *n
	var err error
	expanded.Text = envReference.ReplaceAllStringFunc(n.Text, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		name, fallback, hasFallback := strings.Cut(envReference.FindStringSubmatch(reference)[1], ":-")
		value, ok := lookup(name)
		if hasFallback && value == "" {
			return fallback
		}
		if !ok {
			err = n.At.Errorf("the environment variable %s is not set", name)
		}
		return value
	})
	if expanded.Text != n.Text {
		expanded.Written = n.Text
	}
	expanded.Items, expanded.Entries = nil, nil
	for _, item := range n.Items {
		if err == nil {
			item, err = expandEnv(item, lookup)
			expanded.Items = append(expanded.Items, item)
		}
	}
	for _, entry := range n.Entries {
		if err == nil {
			entry.Value, err = expandEnv(entry.Value, lookup)
			expanded.Entries = append(expanded.Entries, entry)
		}
	}
	return &expanded, err
}

// asWritten reverses expandEnv, for what is shown to somebody who may not know the environment's secrets.
func asWritten(n *component.Node) *component.Node {
	written := &component.Node{Kind: n.Kind, Text: cmp.Or(n.Written, n.Text), Quoted: n.Quoted}
	for _, item := range n.Items {
		written.Items = append(written.Items, asWritten(item))
	}
	for _, entry := range n.Entries {
		entry.Value = asWritten(entry.Value)
		written.Entries = append(written.Entries, entry)
	}
	return written
}
