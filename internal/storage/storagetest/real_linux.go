package storagetest

import (
	"golang.org/x/crypto/ssh"

	"github.com/weir-stream/weir/internal/servertest"
)

// Real lists the other programs' servers, if they are installed.
func Real() []Kind {
	if !servertest.HasStorageServers() {
		return nil
	}
	return []Kind{
		{"SeaweedFS", realS3(servertest.StartSeaweedFS)},
		{"rclone S3", func() (*Remote, error) {
			r, err := realS3(servertest.StartRcloneS3)()
			if err == nil {
				r.stop = nil // it would forget its uploads, so it is only cut off
			}
			return r, err
		}},
		{"OpenSSH", realSFTP(servertest.StartOpenSSH)},
		{"rclone SFTP", realSFTP(func(keys servertest.SSHKeys) (*servertest.Server, string, string, error) {
			server, err := servertest.StartRcloneSFTP(keys)
			return server, User, "/root", err
		})},
	}
}

func around(server *servertest.Server) *Remote {
	return &Remote{stop: server.Stop, start: server.Start, closers: []func(){server.Close}}
}

func realS3(start func(servertest.Login) (*servertest.Server, error)) func() (*Remote, error) {
	return func() (*Remote, error) {
		server, err := start(servertest.Login{Name: User, Secret: Secret})
		if err != nil {
			return nil, err
		}
		r := around(server)
		return r, r.serveS3(server.Address)
	}
}

func realSFTP(start func(servertest.SSHKeys) (_ *servertest.Server, user, dir string, _ error)) func() (*Remote, error) {
	return func() (*Remote, error) {
		host, client := NewKeyPair(""), NewKeyPair("")
		server, user, dir, err := start(servertest.SSHKeys{Host: host.Private, Authorized: string(ssh.MarshalAuthorizedKey(client.PublicKey()))})
		if err != nil {
			return nil, err
		}
		r := around(server)
		return r, r.serveSFTP(server.Address, user, dir, host, client)
	}
}
