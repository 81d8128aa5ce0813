package postgres

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weir-stream/weir/internal/component"
)

func TestAJailedConnectionIgnoresTheOperatorsSettings(t *testing.T) {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, ".pgpass"), []byte("*:*:*:*:from-file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"HOME": home, "PGPASSWORD": "from-env", "PGDATABASE": "private", "PGOPTIONS": "-c x=y", "PGSSLROOTCERT": filepath.Join(home, "absent"),
	} {
		t.Setenv(name, value)
	}
	root := component.RealPath(t.TempDir())
	s := &server{url: component.Text{Value: "postgres://weir@127.0.0.1?sslmode=require&application_name=a%20b&default_query_exec_mode=cache_describe"}}
	if err := s.prepare(&component.Build{Dir: root, Files: &component.Files{Jail: &component.Jail{Root: root}}}); err != nil {
		t.Fatal(err)
	}
	got, err := s.parse()
	if err != nil {
		t.Fatal(err)
	}
	if got.Password != "" || got.Database != "" || len(got.RuntimeParams) != 1 || got.RuntimeParams["application_name"] != "a b" {
		t.Errorf("password %q, database %q, parameters %v", got.Password, got.Database, got.RuntimeParams)
	}
}
