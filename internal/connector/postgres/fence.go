package postgres

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/weir-stream/weir/internal/component"
)

// The URL parameters that a fenced pipeline may use.
var (
	fileParameters  = []string{"sslcert", "sslkey", "sslrootcert"}
	plainParameters = []string{"sslmode", "sslpassword", "sslsni", "connect_timeout", "application_name", "search_path", "options", "target_session_attrs"}
)

// connector returns what makes the connection's settings. Behind a fence they come from
// the URL alone: PG* variables, ~/.pgpass, ~/.postgresql and local sockets are the operator's.
func (c *config) connector(b *component.Build) (func() (*pgx.ConnConfig, error), error) {
	if b.Fence() == nil {
		return func() (*pgx.ConnConfig, error) { return pgx.ParseConfig(c.url.Value) }, nil
	}
	u, err := url.Parse(c.url.Value)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" || u.User.Username() == "" || u.Hostname() == "" || strings.ContainsAny(u.Host, "/,@%") {
		return nil, c.url.At.Errorf("on a server, `url` must be like postgres://USER@HOST:PORT/DATABASE")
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
		default:
			return nil, c.url.At.Unknown("parameter on a server", name, slices.Concat(plainParameters, fileParameters))
		}
	}
	u.RawQuery, u.Fragment = strings.ReplaceAll(query.Encode(), "+", "%20"), ""
	return func() (*pgx.ConnConfig, error) {
		connection, err := pgx.ParseConfig(u.String())
		if err == nil {
			connection.Database = strings.TrimPrefix(u.Path, "/")
			connection.Password, _ = u.User.Password()
			maps.DeleteFunc(connection.RuntimeParams, func(name, _ string) bool { return !given.Has(name) })
		}
		return connection, err
	}, nil
}
