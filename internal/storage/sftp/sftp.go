// Package sftp is the storage of a server that is reached by SSH.
package sftp

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/storage"
)

// Spec declares the storage.
var Spec = component.Spec[component.Storage]{
	Kind:    "sftp",
	Summary: "How `sftp://USER@HOST:PORT/PATH` paths are reached.",
	Doc:     "A path that starts with `/~/` is in the user's home folder. The host's key is always checked. See [files on servers](../remote-files.md).",
	Example: `
sftp:
  key: keys/id_ed25519
  known_hosts: keys/known_hosts
inputs:
  - folder: sftp://weir@switch.example.com/var/cdr`,
	New: func() component.Builder[component.Storage] { return new(config) },
}

type config struct{ key, password, knownHosts string }

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "key", Into: &c.key, Doc: "The file of a private key. With neither this nor `password`, Weir tries the SSH agent and the usual keys in `~/.ssh`."},
		{Name: "password", Into: &c.password, Doc: "The user's password, or the key's passphrase if it has one. Write it as `${env:NAME}`."},
		{Name: "known_hosts", Into: &c.knownHosts, Doc: "The file of hosts' keys, as OpenSSH writes it. The default is `~/.ssh/known_hosts`."},
	}
}

func (c *config) Build(b *component.Build) (component.Storage, error) {
	for _, path := range []*string{&c.key, &c.knownHosts} {
		if strings.Contains(*path, "\n") {
			return nil, b.At.Errorf("`key` and `known_hosts` take the paths of files, and not their text")
		} else if *path != "" {
			*path = b.Path(*path)
		}
	}
	jail := b.Jail()
	return func(address *url.URL) (component.Server, error) {
		if address.User.Username() == "" {
			return nil, errors.New("name the user, as in sftp://user@host/path")
		}
		if err := jail.Borrow(component.SSHCredentials); err != nil && (c.knownHosts == "" || c.key+c.password == "") {
			return nil, fmt.Errorf("%w; or give `known_hosts`, and a `key` or `password`, under `sftp`", err)
		}
		s := &server{config: c, user: address.User.Username(), address: net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "22"))}
		return func(env *component.Env) storage.Store { return &store{s, env} }, nil
	}, nil
}

func inOwnFolder(name string) string {
	home, _ := os.UserHomeDir() // without one, the file is reported missing
	return filepath.Join(home, ".ssh", name)
}

// logins returns the ways to log in, and what to close afterwards, if anything. Files are read each time, so that they can be renewed.
func (c *config) logins() ([]ssh.AuthMethod, io.Closer, error) {
	if c.key+c.password == "" {
		return ownLogins()
	}
	var logins []ssh.AuthMethod
	if c.key != "" {
		signer, isEncrypted, err := readKey(c.key, c.password)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot use the key %s: %w", c.key, err)
		}
		logins = append(logins, ssh.PublicKeys(signer))
		if isEncrypted {
			return logins, nil, nil // a passphrase is not for the server
		}
	}
	if c.password != "" {
		logins = append(logins, ssh.Password(c.password), ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			return slices.Repeat([]string{c.password}, len(questions)), nil
		}))
	}
	return logins, nil, nil
}

func readKey(path, passphrase string) (_ ssh.Signer, isEncrypted bool, _ error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, false, err
	}
	signer, err := ssh.ParsePrivateKey(text)
	if _, isEncrypted = errors.AsType[*ssh.PassphraseMissingError](err); !isEncrypted {
		return signer, false, err
	}
	if passphrase == "" {
		return nil, true, errors.New("it has a passphrase; give that as `password`")
	}
	signer, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
	return signer, true, err
}

func ownLogins() (_ []ssh.AuthMethod, closer io.Closer, _ error) {
	var signers []ssh.Signer
	if socket, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
		signers, _ = agent.NewClient(socket).Signers() // the files below may do instead
		closer = socket
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if signer, _, err := readKey(inOwnFolder(name), ""); err == nil {
			signers = append(signers, signer)
		}
	}
	if len(signers) == 0 {
		return nil, closer, errors.New("there is no key to log in with; give a `key` or a `password` under `sftp`, at the top of the pipeline")
	}
	return []ssh.AuthMethod{ssh.PublicKeys(signers...)}, closer, nil
}

// hostCheck returns the check of a host's key, and the algorithms of the keys that are known
// for it. A server has several, and would otherwise offer one that is not on file.
func (c *config) hostCheck(address string) (ssh.HostKeyCallback, []string, error) {
	path := cmp.Or(c.knownHosts, inOwnFolder("known_hosts"))
	host, port, _ := net.SplitHostPort(address) // it was joined from them
	advice := fmt.Sprintf("once its owner has confirmed it, add the key with: ssh-keyscan -p %s %s >> %s", port, host, path)
	check, err := knownhosts.New(path)
	if err != nil {
		return nil, nil, fmt.Errorf("the host's key cannot be checked (%w); %s", err, advice)
	}
	var algorithms []string
	nobodys, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // it has the right size
	if known, ok := errors.AsType[*knownhosts.KeyError](check(address, &net.TCPAddr{}, nobodys)); ok {
		for _, key := range known.Want {
			algorithms = append(algorithms, algorithmsOf(key.Key.Type())...)
		}
	}
	if algorithms != nil {
		algorithms = append(algorithms, ssh.SupportedAlgorithms().HostKeys...)
	}
	return func(name string, remote net.Addr, key ssh.PublicKey) error {
		err := check(name, remote, key)
		switch mismatch, ok := errors.AsType[*knownhosts.KeyError](err); {
		case ok && len(mismatch.Want) > 0:
			return hostKeyError{fmt.Errorf("the host's key, %s, is not the one on line %d of %s, so this may be another server; if the key was changed, remove that line and, %s",
				ssh.FingerprintSHA256(key), mismatch.Want[0].Line, path, advice)}
		case ok:
			return hostKeyError{fmt.Errorf("the host's key, %s, is not in %s; %s", ssh.FingerprintSHA256(key), path, advice)}
		case err != nil:
			return hostKeyError{fmt.Errorf("the host's key is refused: %w", err)}
		}
		return nil
	}, algorithms, nil
}

type hostKeyError struct{ error }

func algorithmsOf(keyType string) []string {
	if keyType == ssh.KeyAlgoRSA {
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	}
	return []string{keyType}
}
