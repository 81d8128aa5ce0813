package compile

import (
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

// esbuild joins files with helpers such as __commonJS, which are written with
// getters and reflection. Their declarations are skipped, and calls to them are done here.

// modules is the state of a bundle that is loading.
type modules struct {
	// loadingAt is the statement of a file's top level that is running.
	loadingAt file.Idx
	// lazy has a function for each file that is loaded only when it is required.
	lazy []func() value.Value
	// namespaces are the objects that stand for the exports of ES modules.
	namespaces []namespace
}

type namespace struct{ object, getters *value.Object }

func (c *compiler) isHelper(b *ast.Binding) bool {
	name, ok := b.Target.(*ast.Identifier)
	return ok && c.scope.function.outer == nil && strings.HasPrefix(name.Name.String(), "__")
}

// helperName returns "" unless a call is to one of esbuild's helpers.
func (c *compiler) helperName(e *ast.CallExpression) string {
	if name, ok := e.Callee.(*ast.Identifier); ok && strings.HasPrefix(name.Name.String(), "__") && c.lookUp(name.Name.String()) == nil {
		return name.Name.String()
	}
	return ""
}

// requiredPackage returns nothing unless a call requires a package that was left out of the bundle.
func (c *compiler) requiredPackage(e *ast.CallExpression) value.Value {
	if c.helperName(e) == "__require" && len(e.ArgumentList) == 1 {
		if name, ok := e.ArgumentList[0].(*ast.StringLiteral); ok {
			return c.Packages[name.Value.String()]
		}
	}
	return value.Value{}
}

// helperCall returns nil for a call to anything else.
func (c *compiler) helperCall(e *ast.CallExpression) expr {
	var helper value.Native
	switch name := c.helperName(e); name {
	case "":
		return nil
	case "__commonJS", "__esm":
		return c.lazyFile(e.ArgumentList[0].(*ast.ObjectLiteral).Value[0].(*ast.PropertyKeyed))
	case "__export":
		helper = c.export
	case "__toESM":
		helper = c.toESM
	case "__toCommonJS":
		helper = func(_ *value.Heap, _ value.Value, args value.Args) value.Value { return args[0] }
	case "__require":
		c.refuse(e, "a require whose name is computed")
	default:
		c.refuse(e, "this syntax")
	}
	return c.caller(e, e.ArgumentList, false).native(helper)
}

// lazyFile returns the code that makes a file's require function.
func (c *compiler) lazyFile(wrapper *ast.PropertyKeyed) expr {
	h, create := c.h, c.function(wrapper.Value.(*ast.FunctionLiteral), nil, runsAtLoad)
	return func() value.Value {
		var module *value.Object
		top := create()
		require := func() value.Value {
			if module == nil {
				exports := h.NewPlain(0).Value()
				module = h.NewPlain(1)
				h.Define(module, "exports", exports, value.FromScript)
				h.Call(top, value.Undefined(), value.Args{exports, module.Value()})
				c.refreshNamespaces()
			}
			return module.Get("exports").OrUndefined()
		}
		c.lazy = append(c.lazy, require)
		return value.Native(func(*value.Heap, value.Value, value.Args) value.Value { return require() }).Value()
	}
}

func (c *compiler) export(_ *value.Heap, _ value.Value, args value.Args) value.Value {
	c.namespaces = append(c.namespaces, namespace{args[0].Object(), args[1].Object()})
	return value.Undefined()
}

// refreshNamespaces stands in for their getters. Once the bundle has loaded, no export can change.
func (c *compiler) refreshNamespaces() {
	for _, n := range c.namespaces {
		for i, getter := range n.getters.Slots() {
			c.h.Put(n.object, n.getters.Name(i), c.h.Call(getter, value.Undefined(), nil), value.FromScript)
		}
	}
}

// toESM makes a namespace for a file or a package that is not an ES module.
func (c *compiler) toESM(h *value.Heap, _ value.Value, args value.Args) value.Value {
	exported, o := args[0], h.NewPlain(1)
	if exported.Kind() == value.KindPlain && !exported.Object().Get("__esModule").IsNothing() {
		h.Bail()
	}
	h.Define(o, "default", exported, value.FromScript)
	switch exported.Kind() {
	case value.KindPlain:
		library.Spread(h, o, exported, []string{"default"})
	case value.KindBuiltin:
		return (&value.Builtin{Members: withDefault(exported)}).Value()
	case value.KindFunction:
	default:
		h.Bail()
	}
	return o.Value()
}

func withDefault(exported value.Value) map[string]value.Value {
	members := map[string]value.Value{"default": exported}
	maps.Copy(members, exported.Builtin().Members)
	return members
}

// beforeLoading returns the code that goes before a statement of a file's top level.
func (c *compiler) beforeLoading(statement ast.Statement) stmt {
	return func() flow {
		c.loadingAt = statement.Idx0()
		c.refreshNamespaces()
		return onward
	}
}

// load runs the bundle's top level, and returns its default export.
func (c *compiler) load(top expr) value.Value {
	exported := c.h.Call(top(), value.Undefined(), nil)
	// A file comes after those that it requires, so this is the order in which a call would load them.
	for _, require := range slices.Backward(c.lazy) {
		require()
	}
	c.refreshNamespaces()
	if exported.Kind() == value.KindPlain {
		return exported.Object().Get("default")
	}
	return exported
}
