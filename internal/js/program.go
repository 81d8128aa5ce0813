package js

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/parser"
	"github.com/go-sourcemap/sourcemap"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js/compile"
	"github.com/weir-stream/weir/internal/js/sandbox"
)

// A Program is bundled code. Any number of runners may load it.
type Program struct {
	source source
	dir    string
	code   sandbox.Code
	// top is the bundle's top level, for the compiler, and file has its lines.
	top   *ast.ArrowFunctionLiteral
	file  *file.File
	usage *usage
	lines func() (*sourcemap.Consumer, error)
	// unsupported is set once a runner has found that the code cannot be compiled.
	unsupported atomic.Pointer[compile.Unsupported]
}

const entryFunction = "weirScript"

// CompileScript compiles a list of statements, or the file that text names, into
// a function. It may use await and return, and it sees the given globals, none of
// whose functions may return a promise that is still pending.
func CompileScript(text component.Text, b *component.Build, globals []string) (*Program, error) {
	s, err := readSource(text, b)
	if err != nil {
		return nil, err
	}
	s.isScript = true
	// Naming the globals makes esbuild rename whatever the user's code declares
	// with the same names, so that in the bundle each name has one meaning.
	reserved := "export const " + reservedName + " = () => [Promise," + strings.Join(globals, ",") + "];"
	return build(s, s.wrap("export default async function "+entryFunction+"() {", "}"+reserved), globals, b)
}

var exportsSomething = regexp.MustCompile(`(?m)^\s*(export\s|module\.exports\b|exports\.)`)

// CompileFunction compiles an expression, such as `values => values.length`, or
// a module whose default export is wanted. text may name the module's file.
func CompileFunction(text component.Text, b *component.Build) (*Program, error) {
	s, err := readSource(text, b)
	if err != nil {
		return nil, err
	}
	entry := s.code
	if !exportsSomething.MatchString(entry) {
		entry = s.wrap("export default ", "")
	}
	return build(s, entry, nil, b)
}

func build(s source, entry string, globals []string, b *component.Build) (*Program, error) {
	bundled, err := s.bundle(entry, globals, b.Dir, b.Jail())
	if err != nil {
		return nil, err
	}
	p := &Program{source: s, dir: b.Dir}
	p.lines = sync.OnceValues(func() (*sourcemap.Consumer, error) { return sourcemap.Parse("", bundled.sourceMap) })
	name := s.at.String()
	if err := p.parse(name, bundled.code, globals); err != nil {
		return nil, s.at.Errorf("this JavaScript is not supported: %s", strings.ReplaceAll(err.Error(), name, "the bundle"))
	}
	return p, nil
}

// parse makes two syntax trees, because goja's is changed for it.
func (p *Program) parse(name, code string, globals []string) error {
	tree, err := goja.Parse(name, code, parser.WithDisableSourceMaps)
	if err != nil {
		return err
	}
	p.usage = survey(tree, globals)
	p.code = sandbox.Code{Async: !p.usage.makeSynchronous(), Chains: p.usage.chains, Location: p.placeOf}
	checkOperands(tree)
	if p.code.Program, err = goja.CompileAST(tree, true); err != nil {
		return err
	}
	if tree, err = goja.Parse(name, code, parser.WithDisableSourceMaps); err != nil {
		return err
	}
	p.top, p.file = topLevel(tree), tree.File
	return nil
}

// topLevel finds the function that esbuild puts a bundle in, and takes out what only reserves names.
func topLevel(tree *ast.Program) (top *ast.ArrowFunctionLiteral) {
	walk(reflect.ValueOf(tree.Body), func(node reflect.Value) bool {
		switch n := node.Interface().(type) {
		case *ast.ArrowFunctionLiteral:
			if top == nil {
				top = n
				return true
			}
			return false
		case *ast.Binding:
			if nameOf(n.Target) == reservedName {
				n.Initializer = nil
			}
		case *ast.FunctionDeclaration:
			return false
		}
		return true
	})
	return top
}

// At is where the program's code starts.
func (p *Program) At() component.Position { return p.source.at }

// Uses reports whether the code mentions one of its globals.
func (p *Program) Uses(global string) bool { return p.usage.mentions[global] > ownMentions }

// NamesMember reports whether the code has a name anywhere that a member's could be, of whatever object.
func (p *Program) NamesMember(name string) bool { return p.usage.members[name] }

// Reads lists the paths, such as a.b, that the code reads by name of one of its globals. A path may be there twice.
func (p *Program) Reads(global string) [][]string { return p.usage.of(global) }

// Verdict says whether the code is compiled and, if not, why. A runner must have loaded it.
func (p *Program) Verdict() string {
	why := p.unsupported.Load()
	if why == nil {
		return "is compiled"
	}
	place, _ := p.placeOfNode(why.At)
	return "is interpreted, which is slower, because of " + why.What + " at " + place
}

// Location spells where the program starts as FILE:LINE.
func (p *Program) Location() string { return spellPlace(p.source.at) }

func spellPlace(at component.Position) string {
	if at.Line == 0 {
		return at.File
	}
	return at.File + ":" + strconv.Itoa(at.Line)
}

// placeOf returns the innermost line of the user's own code in a stack.
func (p *Program) placeOf(stack []goja.StackFrame) string {
	for _, frame := range stack {
		if at := frame.Position(); at.Filename == p.source.at.String() {
			if place, isOwn := p.locate(at); isOwn {
				return place
			}
		}
	}
	return p.Location()
}

func (p *Program) placeOfNode(at file.Idx) (place string, isOwn bool) {
	return p.locate(p.file.Position(max(int(at)-p.file.Base(), 0)))
}

// locate spells a place in the bundle as the user knows it, and reports whether that is outside packages.
func (p *Program) locate(at file.Position) (place string, isOwn bool) {
	if lines, err := p.lines(); err == nil {
		if name, _, line, _, ok := lines.Source(at.Line, at.Column-1); ok {
			return spellPlace(p.source.locate(name, line, p.dir)), !strings.Contains(name, "node_modules/")
		}
	}
	return p.Location(), false
}
