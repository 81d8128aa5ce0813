package sftp_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/storage/storagetest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

func reach(t *testing.T, r *storagetest.Remote, want string) {
	t.Helper()
	_, err := must.Get(r.Store())(t).Stat(t.Context(), r.Root)
	if want == "" && err != nil || !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "secret") {
		t.Errorf("with %sgot %v, want %q", r.Settings, err, want)
	}
}

func TestTheHostsKeyIsAlwaysChecked(t *testing.T) {
	r := storagetest.Start(t, storagetest.StartSFTP)
	right := must.Get(os.ReadFile(r.KnownHosts))(t)
	if err := r.Trust(storagetest.NewKeyPair("").PublicKey()); err != nil {
		t.Fatal(err)
	}
	reach(t, r, "is not the one on line 1 of")
	for _, c := range []struct{ text, want string }{{"", "is not in " + r.KnownHosts}, {"not a key", "cannot be checked"}, {string(right), ""}} {
		if err := os.WriteFile(r.KnownHosts, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		reach(t, r, c.want)
	}
}

func TestLogins(t *testing.T) {
	r := storagetest.Start(t, func() (*storagetest.Remote, error) {
		return storagetest.StartSFTPFor(storagetest.NewKeyPair("secret-phrase"))
	})
	for login, want := range map[string]string{
		"password: " + storagetest.Secret:                "",
		"password: wrong-secret":                         "the server refused the login",
		"key: '" + r.Key + "'":                           "it has a passphrase; give that as `password`",
		"key: '" + r.Key + "', password: secret-phrase":  "",
		"key: '" + r.Key + "', password: another-secret": "cannot use the key",
	} {
		r.Settings = fmt.Sprintf("sftp: {known_hosts: '%s', %s}\n", r.KnownHosts, login)
		reach(t, r, want)
	}
}
