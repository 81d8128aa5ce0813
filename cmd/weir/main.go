// Command weir runs keyed stream pipelines.
package main

import (
	"os"

	"github.com/weir-stream/weir"
)

func main() { os.Exit(weir.Main()) }
