package server

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAClientUsesOnlyTheServerAndTokenThatItWasGiven(t *testing.T) {
	home := t.TempDir()
	t.Chdir(home)
	t.Setenv("WEIR_TOKEN", "")
	if err := writePrivate(home, tokenFile, "stored"); err != nil {
		t.Fatal(err)
	}
	if client, err := Dial("", home); err == nil || !strings.Contains(err.Error(), "no server is running") {
		t.Errorf("a root with no server gave %+v, %v", client, err)
	}
	// Dial makes no connection.
	for _, c := range []struct{ address, home, want string }{
		{"7000", "", "stored"}, {"other.example:7000", "", ""}, {"other.example:7000", home, "stored"},
		{"https://other.example/#token=linked", filepath.Join(home, "absent"), "linked"},
	} {
		if client, err := Dial(c.address, c.home); err != nil || client.token != c.want {
			t.Errorf("%+v gave %+v, %v", c, client, err)
		}
	}
}
