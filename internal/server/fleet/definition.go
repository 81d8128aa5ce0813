package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/server/host"
)

// A stored is the content of definition.json.
type stored struct {
	host.Definition
	// Wanted is Running, Paused or Finished.
	Wanted Status `json:"wanted"`
}

const definitionFile = "definition.json"

var errNoDefinition = errors.New("it has no definition")

func (p *Pipeline) readStored() (s stored, err error) {
	text, err := os.ReadFile(filepath.Join(p.dir, definitionFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, errNoDefinition
	} else if err != nil {
		return s, err
	}
	if err := json.Unmarshal(text, &s); err != nil {
		return s, fmt.Errorf("its stored definition is damaged (%w); send it again", err)
	}
	return s, nil
}

func (p *Pipeline) save(s stored) error {
	text, _ := json.MarshalIndent(s, "", "  ") // it holds only text
	err := disk.MakeDir(disk.OS, p.dir, 0o700)
	if err == nil {
		err = disk.WriteFile(disk.OS, filepath.Join(p.dir, definitionFile), text)
	}
	if err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stored = s
	}
	return err
}

// finishedFile marks a finish that ran to its end, so that its inputs are never opened again.
const finishedFile = "FINISHED"

func (p *Pipeline) hasFinished() bool {
	_, err := os.Stat(filepath.Join(p.dir, finishedFile))
	return err == nil
}

func (p *Pipeline) markFinished(finished bool) error {
	path := filepath.Join(p.dir, finishedFile)
	if finished {
		return disk.WriteFile(disk.OS, path, nil)
	}
	return os.RemoveAll(path)
}
