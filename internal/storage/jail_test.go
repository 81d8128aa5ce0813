package storage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

func TestAServedPipelineBorrowsCredentialsOnlyIfTheyAreLent(t *testing.T) {
	const bucket, host = "s3://usage/a.csv", "sftp://weir@127.0.0.1/a.csv"
	root := component.RealPath(t.TempDir())
	for _, c := range []struct{ path, settings, lent, want string }{
		{bucket, "", "ssh", "--allow-credentials aws"},
		{bucket, "", "aws", ""},
		{bucket, "s3: {access_key_id: a, secret_access_key: b}", "", ""},
		{host, "", "aws", "--allow-credentials ssh"},
		{host, "sftp: {password: a}", "", "--allow-credentials ssh"},
		{host, "sftp: {known_hosts: hosts}", "", "--allow-credentials ssh"},
		{host, "sftp: {key: ../key, known_hosts: hosts}", "", "outside the server's root"},
		{host, "sftp: {key: key, known_hosts: hosts}", "", ""},
		{host, "", "ssh", ""},
		{"sftp://weir:hidden@127.0.0.1/a.csv", "", "ssh", "cannot have a password"},
	} {
		text := fmt.Sprintf("inputs: [{file: %q}]\noutputs: [{file: out.jsonl}]\n%s", c.path, c.settings)
		options := pipeline.Options{Registry: builtin.Registry(), Dir: root, Jail: &component.Jail{Root: root, Lent: []string{c.lent}}}
		_, err := pipeline.Build(must.Get(pipeline.ParseYAML("pipeline.yaml", []byte(text)))(t), options)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) || strings.Contains(fmt.Sprint(err), "hidden") {
			t.Errorf("%s with %q, lent %q: got %v, want %q", c.path, c.settings, c.lent, err, c.want)
		}
	}
}
