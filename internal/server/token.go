package server

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/server/host"
)

// Files in a home's private folder.
const (
	tokenFile   = "token"
	addressFile = "address"
)

func privatePath(home, name string) string { return filepath.Join(home, component.PrivateDir, name) }

func readPrivate(home, name string) (string, error) {
	text, err := os.ReadFile(privatePath(home, name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// writePrivate replaces a file with one that only its owner can read.
func writePrivate(home, name, text string) error {
	dir := privatePath(home, "")
	if err := cmp.Or(os.MkdirAll(home, 0o777), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, name)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), privatePath(home, name))
}

// findToken returns the operator's token, or else the stored one, or else "".
func findToken(home string) (token string, stored bool, err error) {
	if token = strings.TrimSpace(os.Getenv(host.TokenVariable)); token != "" {
		return token, false, nil
	}
	token, err = readPrivate(home, tokenFile)
	return token, true, err
}

func ensureToken(home string) (token string, stored bool, err error) {
	if token, stored, err = findToken(home); token == "" && err == nil {
		token = rand.Text()
		err = cmp.Or(writePrivate(home, ".gitignore", "*"), writePrivate(home, tokenFile, token))
	}
	if err != nil {
		return "", false, fmt.Errorf("cannot keep a token (%w); set %s instead", err, host.TokenVariable)
	}
	// Such a file has been copied, unpacked or checked out, so others may know it. Windows has no such modes.
	const others = 0o006
	if info, err := os.Stat(privatePath(home, tokenFile)); stored && err == nil && info.Mode()&others != 0 && runtime.GOOS != "windows" {
		return "", false, component.Usagef("other users can read or write %s; delete it for a new token, give it mode 0600, or set %s",
			privatePath(home, tokenFile), host.TokenVariable)
	}
	return token, stored, nil
}

// Advertise notes the server's address in its home, where Dial looks for it, until withdraw is called.
func (s *Server) Advertise() (withdraw func()) {
	if _, err := os.Stat(privatePath(s.options.Home, "")); err != nil || writePrivate(s.options.Home, addressFile, s.URL()) != nil {
		return func() {} // clients can still be given the address
	}
	return func() {
		// Several runs may share a home.
		if address, _ := readPrivate(s.options.Home, addressFile); address == s.URL() {
			_ = os.Remove(privatePath(s.options.Home, addressFile))
		}
	}
}
