package protobuf

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir-stream/weir/internal/codec/schemas"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/component"
)

// compile asks find for a file's text, one call at a time. It is not asked for the standard imports.
func compile(name string, find func(name string) (string, error)) (protoreflect.FileDescriptor, error) {
	resolve := protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
		if strings.HasPrefix(name, "google/protobuf/") {
			return protocompile.SearchResult{}, fs.ErrNotExist
		}
		text, err := find(name)
		if builtIn, isBuiltIn := registryImports[name]; err != nil && isBuiltIn {
			text, err = builtIn, nil
		}
		return protocompile.SearchResult{Source: strings.NewReader(text)}, err
	})
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolve), MaxParallelism: 1}
	files, err := compiler.Compile(context.Background(), name)
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

// compileFile also returns the text of each file that it read. Imports are looked for beside the file, and in each folder above that its path names.
func compileFile(b *component.Build, path component.Text) (protoreflect.FileDescriptor, map[string]string, error) {
	main, texts := filepath.Base(path.Value), map[string]string{}
	file, err := compile(main, func(name string) (text string, err error) {
		for dir := filepath.Dir(path.Value); filepath.IsLocal(name); dir = filepath.Dir(dir) {
			place := component.Text{Value: filepath.Join(dir, name), At: path.At}
			if _, err := os.Stat(typed.SchemaPath(b, place.Value)); err == nil {
				texts[name], err = typed.ReadSchema(b, place)
				return texts[name], err
			}
			if name == main || dir == filepath.Dir(dir) {
				break
			}
		}
		return "", fmt.Errorf("there is no file %s", name)
	})
	return file, texts, err
}

func compileFetched(fetched schemas.Schema) (protoreflect.FileDescriptor, error) {
	const main = "(schema)"
	return compile(main, func(name string) (string, error) {
		if name == main {
			return fetched.Text, nil
		}
		if i := slices.IndexFunc(fetched.Imports, func(s schemas.Source) bool { return s.Name == name }); i >= 0 {
			return fetched.Imports[i].Text, nil
		}
		return "", fmt.Errorf("the registry gives no reference for the import %s", name)
	})
}

// withImports returns a file and all that it imports, each after its own imports.
func withImports(found []protoreflect.FileDescriptor, file protoreflect.FileDescriptor) []protoreflect.FileDescriptor {
	if slices.ContainsFunc(found, func(f protoreflect.FileDescriptor) bool { return f.Path() == file.Path() }) {
		return found
	}
	for i := range file.Imports().Len() {
		found = withImports(found, file.Imports().Get(i).FileDescriptor)
	}
	return append(found, file)
}

// sourceOf returns a file as a registry takes it, which is without the imports that are built in.
func sourceOf(main protoreflect.FileDescriptor, texts map[string]string) schemas.Schema {
	schema := schemas.Schema{Type: schemas.Protobuf}
	for _, file := range withImports(nil, main) {
		source := schemas.Source{Name: file.Path(), Text: texts[file.Path()]}
		for i := range file.Imports().Len() {
			if name := file.Imports().Get(i).Path(); texts[name] != "" {
				source.Uses = append(source.Uses, name)
			}
		}
		if file.Path() == main.Path() {
			schema.Source = source
		} else if source.Text != "" {
			schema.Imports = append(schema.Imports, source)
		}
	}
	return schema
}

// withNested returns some messages and all that are declared in them.
func withNested(found []protoreflect.MessageDescriptor, messages protoreflect.MessageDescriptors) []protoreflect.MessageDescriptor {
	for i := range messages.Len() {
		if m := messages.Get(i); !m.IsMapEntry() {
			found = withNested(append(found, m), m.Messages())
		}
	}
	return found
}

// MessageNames returns the full names of the messages in a .proto file.
func MessageNames(path string) (names []string, _ error) {
	file, _, err := compileFile(new(component.Build), component.Text{Value: path})
	if err != nil {
		return nil, err
	}
	return namesIn(file), nil
}

func namesIn(file protoreflect.FileDescriptor) (names []string) {
	for _, m := range withNested(nil, file.Messages()) {
		names = append(names, string(m.FullName()))
	}
	return names
}

// findMessage takes a full name, or none if the file has one message. Its errors read as the rest of a sentence about the file.
func findMessage(main protoreflect.FileDescriptor, name string) (protoreflect.MessageDescriptor, error) {
	if name == "" && main.Messages().Len() == 1 {
		return main.Messages().Get(0), nil
	}
	for _, file := range withImports(nil, main) {
		for _, m := range withNested(nil, file.Messages()) {
			if string(m.FullName()) == strings.TrimPrefix(name, ".") {
				return m, nil
			}
		}
	}
	const shown = 20
	names := namesIn(main)
	choices := strings.Join(names[:min(len(names), shown)], ", ")
	if name == "" {
		return nil, fmt.Errorf("has %d messages; name one in `message`: %s", len(names), choices)
	}
	return nil, fmt.Errorf("has no message %s; `message` takes a full name, such as: %s", name, choices)
}
