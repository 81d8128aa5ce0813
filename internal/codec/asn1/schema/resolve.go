package schema

import (
	"cmp"
	"slices"
)

// A scope gives names their meaning: those of a module, and the parameters of one use of a definition.
type scope struct {
	module    *module
	arguments map[string]*argument
}

type argument struct {
	tokens []token
	scope  *scope
	// syntax is the tokens as a type, once that has been needed.
	syntax *syntax
}

// An instance is a definition, and what its parameters stand for.
type instance struct {
	*definition
	arguments []*argument
	scope     *scope
}

// A written is a built-in type in its scope. Each gets one Body.
type written struct {
	*syntax
	scope *scope
}

// A resolver turns syntax into types. A type's tags never depend on its members, so
// bodies are filled in afterwards, which lets them be recursive. It keeps its first error.
type resolver struct {
	library   *Library
	instances map[*definition][]instance
	bodies    map[written]*Body
	// order lists the bodies, and unfilled has the syntax of those that have not been begun.
	order    []*Body
	unfilled map[*Body]written
	filling  map[*Body]bool
	defaults []fallback

	depth, steps int
	err          error
}

// A fallback is a DEFAULT, which can be encoded only when the bodies are complete.
type fallback struct {
	body   *Body
	index  int
	tokens []token
	scope  *scope
}

// Parameters and COMPONENTS OF can make a short module stand for a vast one.
const maxSteps, maxInstances = 1_000_000, 1000

func newResolver(l *Library) *resolver {
	return &resolver{library: l, instances: map[*definition][]instance{}, bodies: map[written]*Body{}, unfilled: map[*Body]written{}, filling: map[*Body]bool{}}
}

func (r *resolver) fail(at Position, format string, args ...any) {
	if r.err == nil {
		r.err = at.Errorf(format, args...)
	}
}

// enter reports whether to go one level deeper. If so, leave must follow.
func (r *resolver) enter(at Position) bool {
	r.steps++
	switch {
	case r.depth > 4*maxNesting:
		r.fail(at, "this is defined in terms of itself")
	case r.steps > maxSteps:
		r.fail(at, "the type has over %d parts", maxSteps)
	case r.err == nil:
		r.depth++
	}
	return r.err == nil
}

func (r *resolver) leave() { r.depth-- }

func (r *resolver) compile(s *syntax, in *scope) (Type, error) {
	t := r.resolve(s, in)
	for i := 0; i < len(r.order); i++ {
		r.fill(r.order[i])
	}
	for i := 0; i < len(r.defaults) && r.err == nil; i++ {
		d := r.defaults[i]
		member := &d.body.Members[d.index]
		member.Default = r.encode(member.Type, d.tokens, d.scope)
	}
	return t, r.err
}

// open is the type of anything, and what is resolved after an error.
func open() Type { return Type{Body: &Body{Kind: Open}} }

func (r *resolver) resolve(s *syntax, in *scope) (t Type) {
	if !r.enter(s.at) {
		return open()
	}
	defer r.leave()
	switch s.form {
	case builtinForm:
		t = r.builtin(written{s, in})
	case taggedForm:
		number := r.smallInteger(s.tagNumber, in)
		if number < 0 || number > MaxTagNumber {
			r.fail(s.at, "a tag's number must be from 0 to %d", MaxTagNumber)
		}
		isImplicit := s.mode == "IMPLICIT" || s.mode == "" && in.module.tagging != explicitTags && !in.isParameter(s.inner)
		t = r.resolve(s.inner, in).tagged(NewTag(s.class, int(number)), isImplicit)
	case selectionForm:
		t = r.selection(s, in)
	case referenceForm:
		t = r.reference(s, in)
	}
	t.Unsigned = t.Unsigned || s.unsigned
	return t
}

// tagged leaves a tag explicit where there is none for it to replace.
func (t Type) tagged(tag Tag, isImplicit bool) Type {
	if isImplicit && len(t.Tags) > 0 {
		t.Tags = t.Tags[1:]
	}
	t.Tags = slices.Concat([]Tag{tag}, t.Tags)
	return t
}

func (in *scope) isParameter(s *syntax) bool {
	return s.form == referenceForm && s.module == "" && s.fields == nil && in.arguments[s.name] != nil
}

func (r *resolver) builtin(w written) Type {
	body := r.bodies[w]
	if body == nil {
		body = &Body{Kind: w.kind, At: w.at, Universal: NewTag(Universal, w.tag), Extensible: w.extensible || w.scope.module.extensible}
		r.bodies[w], r.unfilled[body], r.order = body, w, append(r.order, body)
	}
	if w.kind == Choice || w.kind == Open {
		return Type{Body: body}
	}
	return Type{Tags: []Tag{body.Universal}, Body: body}
}

func (r *resolver) selection(s *syntax, in *scope) Type {
	for _, m := range r.filled(r.resolve(s.inner, in), s.at).Members {
		if m.Name == s.name {
			return m.Type
		}
	}
	r.fail(s.at, "there is no alternative %s to select", s.name)
	return open()
}

func (r *resolver) reference(s *syntax, in *scope) Type {
	switch {
	case s.fields != nil && !(token{text: s.name}).isUpper():
		return open() // a type that an object holds
	case s.fields != nil:
		return r.field(s, in)
	case in.isParameter(s):
		a := in.arguments[s.name]
		return r.resolve(r.typeOf(a), a.scope)
	}
	found := r.instance(s, in)
	if r.err == nil && (found.syntax == nil || !(token{text: s.name}).isUpper() && found.value != nil) {
		r.fail(s.at, "%s is not a type", s.name)
	}
	if r.err != nil {
		return open()
	}
	t := r.resolve(found.syntax, found.scope)
	t.Names = slices.Concat([]string{s.name}, t.Names)
	return t
}

func (r *resolver) typeOf(a *argument) *syntax {
	if a.syntax == nil {
		a.syntax = r.parse(a.tokens, a.scope)
	}
	return a.syntax
}

func (r *resolver) parse(tokens []token, in *scope) *syntax {
	c := in.cursor(tokens)
	s := parseType(c)
	r.err = cmp.Or(r.err, c.err)
	return s
}

func (in *scope) cursor(tokens []token) *cursor {
	return &cursor{file: in.module.at.File, tokens: tokens}
}

// instance finds what a reference names. It is of no use after an error.
func (r *resolver) instance(s *syntax, in *scope) instance {
	d, err := r.library.find(s.name, s.module, in.module, s.at)
	if err != nil {
		r.err = cmp.Or(r.err, err)
		return instance{}
	}
	// TS 32.298 leaves out parameters that only constraints use.
	if len(s.arguments) > len(d.parameters) {
		r.fail(s.at, "%s takes %d parameters, not %d", s.name, len(d.parameters), len(s.arguments))
		return instance{}
	}
	made := instance{definition: d, scope: &scope{d.module, map[string]*argument{}}}
	for i, tokens := range s.arguments {
		a := in.argument(tokens)
		made.arguments, made.scope.arguments[d.parameters[i]] = append(made.arguments, a), a
	}
	for _, known := range r.instances[d] {
		if slices.EqualFunc(known.arguments, made.arguments, func(a, b *argument) bool { return a.scope == b.scope && &a.tokens[0] == &b.tokens[0] }) {
			return known
		}
	}
	if len(r.instances[d]) == maxInstances {
		r.fail(s.at, "%s is used with over %d different parameters", s.name, maxInstances)
	}
	r.instances[d] = append(r.instances[d], made)
	return made
}

// argument sees through a parameter that is only handed on, so that a recursive type meets itself again.
func (in *scope) argument(tokens []token) *argument {
	inner := tokens
	if len(tokens) == 3 && tokens[0].text == "{" {
		inner = tokens[1:2]
	}
	if outer := in.arguments[inner[0].text]; outer != nil && len(inner) == 1 {
		return outer
	}
	if !slices.ContainsFunc(tokens, func(t token) bool { return in.arguments[t.text] != nil }) {
		return &argument{tokens: tokens, scope: &in.module.scope}
	}
	return &argument{tokens: tokens, scope: in}
}

// field resolves CLASS.&field, which is open unless the class fixes its type.
func (r *resolver) field(s *syntax, in *scope) Type {
	for _, name := range s.fields {
		class := r.class(s, in)
		if r.err != nil {
			return open()
		}
		tokens, exists := class.fields[name]
		if !exists {
			r.fail(s.at, "the class %s has no field %s", s.name, name)
		}
		if len(tokens) == 0 || tokens[0].isField() || tokens[0].text == "OPTIONAL" || tokens[0].text == "DEFAULT" {
			return open()
		}
		s, in = r.parse(tokens, class.scope), class.scope
	}
	return r.resolve(s, in)
}

// class follows parameters, other names and sets of objects to a class.
func (r *resolver) class(s *syntax, in *scope) instance {
	for i := 0; i < maxNesting && r.err == nil && s.form == referenceForm; i++ {
		if a := in.arguments[s.name]; a != nil && s.module == "" {
			s, in = r.typeOf(a), a.scope
			continue
		}
		found := r.instance(s, in)
		if r.err != nil || found.fields != nil {
			return found
		}
		s, in = found.syntax, found.scope
	}
	r.fail(s.at, "expected a class")
	return instance{}
}
