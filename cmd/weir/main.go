// Command weir runs keyed stream pipelines.
package main

import (
	"os"

	"github.com/weir-stream/weir/internal/cli"
)

func main() { os.Exit(cli.Main()) }
