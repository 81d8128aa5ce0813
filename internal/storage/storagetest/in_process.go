package storagetest

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// StartS3 starts a server in the process.
func StartS3() (*Remote, error) {
	backend := s3mem.New()
	server := httptest.NewServer(gofakes3.New(backend).Server())
	r := &Remote{closers: []func(){server.Close}}
	return r, errors.Join(backend.CreateBucket("usage"), r.serveS3(server.Listener.Addr().String()))
}

// A KeyPair is an SSH key.
type KeyPair struct {
	ssh.Signer
	Private string
}

// NewKeyPair makes one, with a passphrase unless that is empty.
func NewKeyPair(passphrase string) KeyPair {
	// None of these can fail for a key of this kind.
	_, key, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(key)
	block, _ := ssh.MarshalPrivateKey(key, "")
	if passphrase != "" {
		block, _ = ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase))
	}
	return KeyPair{signer, string(pem.EncodeToMemory(block))}
}

// Trust makes a key the only one that the server's address is known by.
func (r *Remote) Trust(key ssh.PublicKey) error {
	return os.WriteFile(r.KnownHosts, []byte(r.KnownHostsLine(key)), 0o600)
}

// KnownHostsLine returns the line that gives the server's address a key.
func (r *Remote) KnownHostsLine(key ssh.PublicKey) string {
	return knownhosts.Line([]string{r.Proxy.Address}, key) + "\n"
}

func (r *Remote) makeDir() (string, error) {
	dir, err := os.MkdirTemp("", "weir-storage")
	r.closers = append(r.closers, func() { _ = os.RemoveAll(dir) })
	return dir, err
}

func (r *Remote) serveSFTP(address, user, dir string, host, client KeyPair) error {
	keys, err := r.makeDir()
	if err := errors.Join(err, r.serveBy(address)); err != nil {
		return err
	}
	r.Root, r.Key, r.KnownHosts = "sftp://"+user+"@"+r.Proxy.Address+dir, filepath.Join(keys, "key"), filepath.Join(keys, "known_hosts")
	r.Settings = fmt.Sprintf("sftp: {key: '%s', known_hosts: '%s'}\n", r.Key, r.KnownHosts)
	return errors.Join(os.WriteFile(r.Key, []byte(client.Private), 0o600), r.Trust(host.PublicKey()))
}

// StartSFTP starts a server in the process. Its root is the user's home folder.
func StartSFTP() (*Remote, error) { return StartSFTPFor(NewKeyPair("")) }

// StartSFTPFor is StartSFTP with the user's key given.
func StartSFTPFor(client KeyPair) (*Remote, error) {
	r, host := new(Remote), NewKeyPair("")
	settings := &ssh.ServerConfig{
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			return admit(bytes.Equal(key.Marshal(), client.PublicKey().Marshal()))
		},
		PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return admit(string(password) == Secret)
		},
	}
	settings.AddHostKey(host)
	home, err := r.makeDir()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r.closers = append(r.closers, func() { _ = listener.Close() })
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			go serveSSH(socket, settings, home)
		}
	}()
	return r, r.serveSFTP(listener.Addr().String(), User, "/~", host, client)
}

func admit(isRight bool) (*ssh.Permissions, error) {
	if !isRight {
		return nil, errors.New("wrong")
	}
	return new(ssh.Permissions), nil
}

func serveSSH(socket net.Conn, settings *ssh.ServerConfig, home string) {
	defer socket.Close()
	_, channels, requests, err := ssh.NewServerConn(socket, settings)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		go func() {
			for request := range requests {
				_ = request.Reply(request.Type == "subsystem", nil) // the client notices a failure
			}
		}()
		if server, err := sftp.NewServer(channel, sftp.WithServerWorkingDirectory(home)); err == nil {
			_ = server.Serve() // it ends when the client goes
		}
	}
}
