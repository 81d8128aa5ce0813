package schema

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// A Library is a set of modules.
type Library struct {
	// modules has more than one under a name only if they have the same rank.
	modules map[string][]*module
}

// Add parses a file, and reports whether it has any module. Files are added in order
// of rank, and a module is left out if one of its name has a lower rank.
func (l *Library) Add(file, text string, rank int) bool {
	if l.modules == nil {
		l.modules = map[string][]*module{}
	}
	modules := parseModules(file, text)
	for _, m := range modules {
		m.rank = rank
		if known := l.modules[m.name]; known == nil || known[0].rank == rank {
			l.modules[m.name] = append(known, m)
		}
	}
	return len(modules) > 0
}

// QualifiedTypeNames lists, as Module.Type, the names that begin with a capital, as those of types do.
func (l *Library) QualifiedTypeNames() []string {
	var names []string
	for from, versions := range l.modules {
		for name := range versions[0].definitions {
			if (token{text: name}).isUpper() {
				names = append(names, from+"."+name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// TypeNames lists those without their modules.
func (l *Library) TypeNames() []string {
	names := l.QualifiedTypeNames()
	for i, name := range names {
		_, names[i], _ = strings.Cut(name, ".")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ErrNoType means that no module defines the wanted type.
var ErrNoType = errors.New("no module defines it")

// Compile resolves a type, named as Type or Module.Type, and all that it reaches.
func (l *Library) Compile(name string) (Type, error) {
	from, symbol, isQualified := strings.Cut(name, ".")
	if !isQualified {
		from, symbol = "", name
	}
	definers := l.definers(symbol)
	switch {
	case len(definers) == 0 || isQualified && !slices.Contains(definers, from):
		return Type{}, ErrNoType
	case !isQualified && len(definers) > 1:
		return Type{}, fmt.Errorf("%s is defined in %s; write it as %s.%[1]s", symbol, english.WordSeries(definers, "and"), definers[0])
	case !isQualified:
		from = definers[0]
	}
	m := l.modules[from][0]
	return newResolver(l).compile(&syntax{form: referenceForm, at: m.at, module: from, name: symbol}, &m.scope)
}

// definers lists the modules that define a symbol.
func (l *Library) definers(symbol string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.modules)), func(name string) bool {
		return !slices.ContainsFunc(l.modules[name], func(m *module) bool { return m.definitions[symbol] != nil })
	})
}

// find returns what a symbol means in a module or, if from is not empty, in that one.
func (l *Library) find(symbol, from string, in *module, at Position) (*definition, error) {
	for range maxNesting {
		if from != "" {
			switch versions := l.modules[from]; len(versions) {
			case 0:
				return nil, at.Errorf("%s comes from the module %s, which `schema` lacks; add its file, or define %[1]s in %[3]s", symbol, from, in.name)
			case 1:
				in = versions[0]
			default:
				return nil, versions[1].at.Errorf("the module %s is also in %s; in `schema`, list the one to use first", from, versions[0].at.File)
			}
		}
		if d := in.definitions[symbol]; d != nil {
			return d, d.err
		}
		if imported := in.imports[symbol]; imported != "" {
			from = imported
			continue
		}
		if fields := builtinClass(symbol); fields != nil {
			return &definition{module: in, fields: fields}, nil
		}
		// An import that was forgotten has only one meaning if only one module has the name.
		definers := l.definers(symbol)
		if from != "" || len(definers) != 1 {
			return nil, at.Errorf("%s is neither defined in the module %s nor imported by it", symbol, in.name)
		}
		from = definers[0]
	}
	return nil, at.Errorf("%s is imported in a circle", symbol)
}

func builtinClass(name string) map[string][]token {
	if name != "TYPE-IDENTIFIER" && name != "ABSTRACT-SYNTAX" {
		return nil
	}
	return map[string][]token{"&id": tokenise("OBJECT IDENTIFIER"), "&Type": nil, "&property": tokenise("BIT STRING")}
}
