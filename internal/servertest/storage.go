//go:build linux

package servertest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// HasStorageServers reports whether the test is run by with-storage.
func HasStorageServers() bool { return os.Getenv("WEIR_STORAGE_SERVERS") != "" }

// A Login is an S3 key and its secret, or a user and a password.
type Login struct{ Name, Secret string }

// Bucket is the one that the S3 servers have.
const Bucket = "usage"

// Rclone returns the words that run rclone with no settings but its arguments.
func Rclone(arguments ...string) []string {
	return append([]string{"rclone", "--config", "", "--retries", "1", "--low-level-retries", "1"}, arguments...)
}

// RcloneS3 returns rclone's name for an S3 server.
func RcloneS3(address string, login Login) string {
	return fmt.Sprintf(":s3,provider=Other,endpoint='http://%s',access_key_id=%s,secret_access_key=%s:", address, login.Name, login.Secret)
}

// StartSeaweedFS starts an S3 server. Stop kills it.
func StartSeaweedFS(login Login) (*Server, error) {
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	s.command = []string{
		"weed", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=32",
		"-master.electionTimeout=1s", "-s3", "-s3.ip.bind=127.0.0.1", "-s3.port=" + s.Port(), "-s3.port.iceberg=0", "-s3.config=s3.json",
		"-s3.localSocket=" + s.path("s3.socket"), "-filer.localSocket=" + s.path("filer.socket"),
	}
	for _, port := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		s.command = append(s.command, "-"+port+"="+portOf(FreeAddress()))
	}
	// It would make seven volumes for a bucket, and wait some seconds after each.
	s.environment = []string{"WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	// It answers before it can store anything.
	s.ready = Rclone("copyto", "--ignore-times", s.path("s3.json"), RcloneS3(s.Address, login)+Bucket+"/ready")
	return s.launch(map[string]string{"s3.json": fmt.Sprintf(
		`{"identities": [{"name": "weir", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "List", "Write"]}]}`, login.Name, login.Secret)})
}

// StartRcloneS3 starts an S3 server that keeps unfinished uploads in memory.
func StartRcloneS3(login Login) (*Server, error) {
	s, err := newServer(syscall.SIGTERM)
	if err != nil {
		return nil, err
	}
	s.command = Rclone("serve", "s3", "--addr", s.Address, "--auth-key", login.Name+","+login.Secret, "data")
	s.ready = Rclone("lsf", RcloneS3(s.Address, login)+Bucket)
	return s.launch(nil, "mkdir", "-p", "data/"+Bucket)
}

// SSHKeys are a host's private key and a user's public one, as OpenSSH writes them.
type SSHKeys struct{ Host, Authorized string }

func (s *Server) scanKeys() []string { return []string{"ssh-keyscan", "-p", s.Port(), "127.0.0.1"} }

// StartRcloneSFTP starts an SFTP server for any user with the key.
func StartRcloneSFTP(keys SSHKeys) (*Server, error) {
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	s.command, s.ready = Rclone("serve", "sftp", "--addr", s.Address, "--key", "host", "--authorized-keys", "authorized", "data"), s.scanKeys()
	return s.launch(map[string]string{"host": keys.Host, "authorized": keys.Authorized}, "mkdir", "data")
}

// StartOpenSSH starts an SFTP server, and returns the user that it takes and a folder of that user's.
// The server has a second host key, which clients prefer.
func StartOpenSSH(keys SSHKeys) (_ *Server, name, dir string, _ error) {
	s, err := newUnprivilegedServer(syscall.SIGKILL)
	if err != nil {
		return nil, "", "", err
	}
	id := os.Geteuid()
	if s.user != nil {
		id = int(s.user.Uid)
	}
	account, err := user.LookupId(strconv.Itoa(id))
	program, lookErr := exec.LookPath("sshd")
	if err := errors.Join(err, lookErr); err != nil {
		return nil, "", "", err
	}
	settings := fmt.Sprintf("ListenAddress %s\nHostKey %s\nHostKey %s\nAuthorizedKeysFile %s\nStrictModes no\nPidFile none\nPerSourcePenalties no\nSubsystem sftp internal-sftp\n",
		s.Address, s.path("other"), s.path("private"), s.path("authorized"))
	s.command, s.ready = []string{program, "-D", "-e", "-f", s.path("settings")}, s.scanKeys()
	s, err = s.launch(map[string]string{"host": keys.Host, "authorized": keys.Authorized, "settings": settings},
		"sh", "-c", "install -m 600 host private && ssh-keygen -q -t ecdsa -N '' -f other && mkdir data")
	if err != nil {
		return nil, "", "", err
	}
	return s, account.Username, s.path("data"), nil
}
