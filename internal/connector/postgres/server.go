package postgres

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir-stream/weir/internal/component"
)

// A server is how to reach a database.
type server struct {
	url      component.Text
	password string
	timeout  time.Duration
	// parse is called for each connection, because it reads files, such as certificates, that may be renewed.
	parse func() (*pgconn.Config, error)
}

func (s *server) settings(timeout string) []component.Setting {
	return []component.Setting{
		{Name: "url", Into: &s.url, Required: true, Doc: "A connection URL or string, as for psql, with `sslmode` and the rest. The `PG*` variables fill it in."},
		{Name: "password", Into: &s.password, Doc: "Write it as `${env:NAME}`."},
		{Name: "timeout", Into: &s.timeout, Default: timeout, Positive: true, Doc: "How long the database may take to answer. The statement is then cancelled, as if the connection were lost."},
	}
}

var (
	// These are the URL parameters that a jailed pipeline may use.
	fileParameters  = []string{"sslcert", "sslkey", "sslrootcert"}
	plainParameters = []string{"sslmode", "sslpassword", "sslsni", "connect_timeout", "application_name", "search_path", "options", "target_session_attrs"}
	// driverParameters are in URLs that were written for other Go programs. They tune named statements, of which Weir has none.
	driverParameters = []string{"default_query_exec_mode", "statement_cache_capacity", "description_cache_capacity"}
)

// prepare decides where the connection's settings come from. In a jail that is the
// URL alone: PG* variables, ~/.pgpass, ~/.postgresql and local sockets are the operator's.
func (s *server) prepare(b *component.Build) error {
	if b.Jail() == nil {
		s.parse = func() (*pgconn.Config, error) { return pgconn.ParseConfig(s.url.Value) }
		return nil
	}
	u, err := url.Parse(s.url.Value)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" || u.User.Username() == "" || u.Hostname() == "" || strings.ContainsAny(u.Host, "/,@%") {
		return s.url.At.Errorf("on a server, `url` must be like postgres://USER@HOST:PORT/DATABASE")
	}
	given, query := u.Query(), url.Values{"passfile": {""}, "sslpassword": {""}}
	for _, name := range fileParameters {
		query.Set(name, "")
	}
	for name := range given {
		switch value := given.Get(name); {
		case slices.Contains(plainParameters, name), name == "sslrootcert" && value == "system":
			query.Set(name, value)
		case slices.Contains(fileParameters, name):
			query.Set(name, b.Path(value))
		case !slices.Contains(driverParameters, name):
			return s.url.At.Unknown("parameter on a server", name, slices.Concat(plainParameters, fileParameters))
		}
	}
	u.RawQuery, u.Fragment = strings.ReplaceAll(query.Encode(), "+", "%20"), ""
	s.parse = func() (*pgconn.Config, error) {
		config, err := pgconn.ParseConfig(u.String())
		if err == nil {
			config.Database = strings.TrimPrefix(u.Path, "/")
			config.Password, _ = u.User.Password()
			maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return !given.Has(name) })
		}
		return config, err
	}
	return nil
}

func (s *server) config() (*pgconn.Config, error) {
	config, err := s.parse()
	if err != nil {
		// The parser's own message quotes the URL.
		return nil, s.url.At.Errorf("`url` is not like postgres://USER@HOST:PORT/DATABASE, or names a file that cannot be read")
	}
	if s.password != "" {
		config.Password = s.password
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 15 * time.Second
	}
	maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return slices.Contains(driverParameters, name) })
	config.RuntimeParams["client_encoding"] = "UTF8"
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "weir"
	}
	return config, nil
}

// name is for messages, and has no secret.
func (s *server) name() (string, error) {
	config, err := s.config()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("PostgreSQL at %s:%d/%s", config.Host, config.Port, config.Database), nil
}
