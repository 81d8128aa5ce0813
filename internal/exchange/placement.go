package exchange

import (
	"fmt"
	"strings"
)

// A Placement is how a step gets its records. It is stored, because state and
// messages are found only under the placements that they were made under.
type Placement struct {
	Step string `json:"step"`
	// Ports is 0 for a step that has no shuffle.
	Ports       int    `json:"ports,omitempty"`
	Field       string `json:"field,omitempty"`
	Partitioner string `json:"partitioner,omitempty"`
	// Source names the parts of the key by which a shuffle divides records, if those are not all.
	Source string `json:"source,omitempty"`
}

// Placements has one for each step that has keys or a shuffle.
func (l *Layout) Placements() (list []Placement) {
	for _, s := range l.Steps {
		if s.Declared != nil {
			list = append(list, Placement{Step: s.Name, Field: s.Declared.Field, Partitioner: s.Declared.Partitioner})
		} else if s.Shuffle {
			list = append(list, Placement{Step: s.Name, Ports: len(s.feeders), Source: s.partialKey()})
		}
	}
	return list
}

func (s *Step) partialKey() string {
	if s.sources.Parts == nil || len(s.sources.Parts) == len(s.keyed.KeyNames) {
		return ""
	}
	return strings.Join(s.dividingNames(), ", ")
}

// Describe gives a line for each placement.
func Describe(placements []Placement) (lines []string) {
	for _, p := range placements {
		switch {
		case p.Source != "":
			lines = append(lines, p.Step+" takes its records through the exchange, by their source's "+p.Source)
		case p.Ports > 1:
			lines = append(lines, fmt.Sprintf("%s takes %d streams through the exchange", p.Step, p.Ports))
		case p.Ports == 1:
			lines = append(lines, p.Step+" takes its records through the exchange")
		default:
			lines = append(lines, fmt.Sprintf("%s relies on the input being partitioned by %s (%s)", p.Step, p.Field, p.Partitioner))
		}
	}
	return lines
}
