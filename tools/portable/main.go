// Command portable type-checks the packages that it is given, for each GOOS/GOARCH
// in TARGETS. That finds what would not compile there, in a fraction of the time.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	for target := range strings.FieldsSeq(os.Getenv("TARGETS")) {
		system, processor, _ := strings.Cut(target, "/")
		loaded, err := packages.Load(&packages.Config{
			// With NeedDeps, dependencies are checked from source and not compiled.
			Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedSyntax | packages.NeedTypes,
			Env:  append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor),
		}, os.Args[1:]...)
		if err == nil && packages.PrintErrors(loaded) > 0 {
			err = errors.New("it would not compile")
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", target, err)
			os.Exit(1)
		}
		fmt.Println("ok", target)
	}
}
