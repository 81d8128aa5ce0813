package js

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
	"github.com/go-sourcemap/sourcemap"

	"github.com/weir-stream/weir/internal/component"
)

// A Program is compiled code. Any number of runtimes may load it.
type Program struct {
	// Async says that the code makes promises of its own, so that it must be
	// called with Runtime.Await.
	Async bool

	source   source
	dir      string
	compiled *goja.Program
	usage    *usage
	lines    func() (*sourcemap.Consumer, error)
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
	// Naming the globals makes esbuild rename whatever the user's code declares
	// with the same names, so that in the bundle each name has one meaning.
	reserved := "export const weirNames = () => [Promise," + strings.Join(globals, ",") + "];"
	return compile(s, s.wrap("export default async function "+entryFunction+"() {", "}"+reserved), globals, b)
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
	return compile(s, entry, nil, b)
}

func compile(s source, entry string, globals []string, b *component.Build) (*Program, error) {
	bundled, err := s.bundle(entry, globals, b.Dir, b.Fence())
	if err != nil {
		return nil, err
	}
	p := &Program{source: s, dir: b.Dir}
	p.lines = sync.OnceValues(func() (*sourcemap.Consumer, error) { return sourcemap.Parse("", bundled.sourceMap) })
	name := s.at.String()
	tree, err := goja.Parse(name, bundled.code, parser.WithDisableSourceMaps)
	if err == nil {
		p.usage = survey(tree, globals)
		p.Async = !p.usage.makeSynchronous()
		checkOperands(tree)
		p.compiled, err = goja.CompileAST(tree, true)
	}
	if err != nil {
		return nil, s.at.Errorf("this JavaScript is not supported: %s", strings.ReplaceAll(err.Error(), name, "the bundle"))
	}
	return p, nil
}

// At is where the program's code starts.
func (p *Program) At() component.Position { return p.source.at }

// Uses reports whether the code mentions one of its globals.
func (p *Program) Uses(global string) bool { return p.usage.mentions[global] > ownMentions }

// Chains reports whether the code calls then, catch or finally on anything.
func (p *Program) Chains() bool { return p.usage.chains }

// Members lists the properties that the code reads, by name, of one of its globals.
func (p *Program) Members(global string) []string { return slices.Clone(p.usage.members[global]) }

// Place spells where the program starts as FILE:LINE.
func (p *Program) Place() string { return spellPlace(p.source.at) }

func spellPlace(at component.Position) string {
	if at.Line == 0 {
		return at.File
	}
	return at.File + ":" + strconv.Itoa(at.Line)
}

// placeOf returns the innermost line of the user's own code in a stack.
func (p *Program) placeOf(stack []goja.StackFrame) string {
	lines, err := p.lines()
	if err != nil {
		return p.Place()
	}
	for _, frame := range stack {
		at := frame.Position()
		if at.Filename != p.source.at.String() {
			continue
		}
		file, _, line, _, ok := lines.Source(at.Line, at.Column-1)
		if ok && !strings.Contains(file, "node_modules/") {
			return spellPlace(p.source.locate(file, line, p.dir))
		}
	}
	return p.Place()
}
