package reference

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
)

type object = map[string]any

// Schema returns the JSON Schema of pipeline files.
func Schema(registry *component.Registry) map[string]any {
	text := func(doc string) object { return object{"type": "string", "description": doc} }
	name, envelope := text("What `from` calls it. The default is its kind."), object{"type": "boolean"}
	from := oneOrList(text("An input, an earlier step, or STEP.SIDE. The default is the entry before."))
	timing := settingsSchema(new(component.Timing).Settings())
	beside := map[string]object{
		"input":  {"name": name, "time": timing, "envelope": envelope},
		"step":   {"name": name, "from": from, "when": text("An expression: records for which it is not true go past the step unchanged.")},
		"output": {"name": name, "from": from, "envelope": envelope, "when": text("An expression: only records for which it is true are written.")},
	}
	kinds, properties := map[string][]string{}, object{"time": timing}
	for _, t := range Topics(registry) {
		schema := settingsSchema(t.Settings)
		schema["description"] = t.Summary
		if t.Role == storageRole {
			properties[t.Name] = schema
			continue
		}
		beside[t.Role][t.Name], kinds[t.Role] = schema, append(kinds[t.Role], t.Name)
	}
	definitions := object{}
	for role, properties := range beside {
		definitions[role] = object{"anyOf": []any{closedObject(properties), object{"enum": kinds[role]}}}
	}
	for setting, role := range map[string]string{"inputs": "input", "steps": "step", "outputs": "output", "rejects": "output", "statistics": "output"} {
		properties[setting] = oneOrList(object{"$ref": "#/definitions/" + role})
	}
	for _, s := range pipeline.Settings(registry) {
		if properties[s.Name] == nil {
			properties[s.Name] = typeSchema(s.Type(), s.OneOf)
		}
		properties[s.Name] = object{"description": s.Doc, "allOf": []any{properties[s.Name]}}
	}
	root := closedObject(properties)
	root["$schema"], root["title"], root["definitions"] = "http://json-schema.org/draft-07/schema#", "Weir pipeline", definitions
	return root
}

func closedObject(properties object) object {
	return object{"type": "object", "properties": properties, "additionalProperties": false}
}

func oneOrList(item object) object {
	return object{"anyOf": []any{item, object{"type": "array", "items": item}}}
}

func settingsSchema(settings []component.Setting) object {
	properties, required := object{}, []string{}
	full := closedObject(properties)
	forms := []any{full}
	for _, s := range settings {
		schema := typeSchema(s.Type(), s.OneOf)
		schema["description"] = s.Doc
		if s.Whole {
			return schema
		}
		properties[s.Name] = schema
		if s.Required {
			required = append(required, s.Name)
		}
		if s.Main {
			forms = append(forms, schema)
		}
	}
	if len(required) > 0 {
		full["required"] = required
	} else {
		forms = append(forms, object{"type": "null"})
	}
	return object{"anyOf": forms}
}

func typeSchema(t component.Type, oneOf []string) object {
	switch {
	case t.Items != nil:
		return oneOrList(typeSchema(*t.Items, oneOf))
	case t.Values != nil:
		return object{"type": "object", "additionalProperties": typeSchema(*t.Values, oneOf)}
	case t.Settings != nil:
		return settingsSchema(t.Settings)
	case oneOf != nil:
		return object{"type": "string", "anyOf": []any{object{"enum": oneOf}, fromEnvironment}}
	case t.JSON == "string":
		// YAML reads an expression such as 5, or a field named 2024, as a number.
		return object{"type": []string{"string", "number", "boolean", "null"}}
	case t.JSON != "":
		return object{"anyOf": []any{object{"type": t.JSON}, fromEnvironment}}
	}
	return object{}
}

var fromEnvironment = object{"type": "string", "pattern": `\$\{env:`}
