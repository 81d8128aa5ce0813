package schema

import "slices"

// fill gives a body its members, element or numbers, unless that has been begun.
func (r *resolver) fill(body *Body) {
	w, isNew := r.unfilled[body]
	if !isNew || !r.enter(body.At) {
		return
	}
	defer r.leave()
	delete(r.unfilled, body)
	r.filling[body] = true
	switch body.Kind {
	case List:
		body.Element = r.resolve(w.inner, w.scope)
	case Sequence, Set, Choice:
		r.fillMembers(body, w)
	default:
		r.fillNumbers(body, w)
	}
	delete(r.filling, body)
}

// filled returns the body of a type whose members are needed at once.
func (r *resolver) filled(t Type, at Position) *Body {
	if r.filling[t.Body] {
		r.fail(at, "this is defined in terms of itself")
	}
	r.fill(t.Body)
	return t.Body
}

func (r *resolver) fillMembers(body *Body, w written) {
	// A parameter could be a CHOICE, so its tag is explicit whatever it is.
	parameters := map[string]bool{}
	for _, c := range w.components {
		t := r.resolve(c.syntax, w.scope)
		if c.name == "" {
			r.include(body, r.filled(t, c.syntax.at), c.isAddition)
			continue
		}
		if c.fallback != nil {
			r.defaults = append(r.defaults, fallback{body, len(body.Members), c.fallback, w.scope})
		}
		parameters[c.name] = w.scope.isParameter(c.syntax)
		body.Members = append(body.Members, Member{Name: c.name, Type: t, Optional: c.optional || c.isAddition, isAddition: c.isAddition})
	}
	hasTags := slices.ContainsFunc(w.components, func(c component) bool { return c.name != "" && c.syntax.form == taggedForm })
	if w.scope.module.tagging != automaticTags || hasTags {
		return
	}
	number := 0
	for _, additions := range []bool{false, true} {
		for i, m := range body.Members {
			if m.isAddition == additions {
				body.Members[i].Type = m.tagged(NewTag(Context, number), !parameters[m.Name])
				number++
			}
		}
	}
}

// include is COMPONENTS OF, which leaves out extensions.
func (r *resolver) include(body, other *Body, isAddition bool) {
	if other.Kind != body.Kind {
		r.fail(body.At, "COMPONENTS OF needs a type of the same kind")
	}
	for i, m := range other.Members {
		r.steps += 1 + len(r.defaults)
		if m.isAddition || r.steps > maxSteps {
			continue
		}
		if at := slices.IndexFunc(r.defaults, func(d fallback) bool { return d.body == other && d.index == i }); at >= 0 {
			d := r.defaults[at]
			r.defaults = append(r.defaults, fallback{body, len(body.Members), d.tokens, d.scope})
		}
		m.Optional, m.isAddition = m.Optional || isAddition, isAddition
		body.Members = append(body.Members, m)
	}
	if r.enter(body.At) {
		r.leave()
	}
}

// fillNumbers gives a name that lacks one the least number that is free. Those of extensions also rise.
func (r *resolver) fillNumbers(body *Body, w written) {
	body.Numbers = make([]Number, len(w.numbers))
	taken := map[int64]bool{}
	for i, n := range w.numbers {
		body.Numbers[i].Name = n.name
		if n.value != nil {
			body.Numbers[i].Value = r.smallInteger(n.value, w.scope)
			taken[body.Numbers[i].Value] = taken[body.Numbers[i].Value] || !n.isAddition
		}
	}
	next := int64(0)
	for i, n := range w.numbers {
		switch {
		case n.value == nil:
			for taken[next] {
				next++
			}
			body.Numbers[i].Value, taken[next] = next, true
		case n.isAddition:
			next = body.Numbers[i].Value + 1
		}
	}
}
