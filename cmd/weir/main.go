// Command weir runs keyed stream pipelines.
package main

import (
	"os"

	"github.com/weir-stream/weir"
	_ "github.com/weir-stream/weir/cmd/weir/early"
)

func main() { os.Exit(weir.Main()) }
