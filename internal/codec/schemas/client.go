package schemas

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/remote"
)

// A Type is a schema's language.
type Type = sr.SchemaType

// The types of schema.
const (
	Avro     = sr.TypeAvro
	Protobuf = sr.TypeProtobuf
	JSON     = sr.TypeJSON
)

// A Schema is a text, with those that it refers to.
type Schema struct {
	Type Type
	Source
	// Imports has each text after those that it refers to.
	Imports []Source
}

// A Source is one text of a schema.
type Source struct {
	// Name is how others refer to it, and Uses has the names to which it refers.
	Name, Text string
	Uses       []string
}

const (
	requestTimeout = 15 * time.Second
	maxImports     = 1000
)

// errAbsent is the registry's own word that it has no such schema, as opposed to a failure to ask it.
var errAbsent = errors.New("no such schema")

type client struct {
	*Registry
	api *sr.Client
	env *component.Env
}

func (r *Registry) connect(env *component.Env) (*client, error) {
	secure, err := r.tls.Load(r.build)
	if err != nil {
		return nil, err
	}
	address := *r.address
	address.User = nil
	options := []sr.ClientOpt{sr.URLs(address.String()), sr.UserAgent("weir"), sr.HTTPClient(remote.NewHTTPClient(secure, requestTimeout))}
	switch user := r.address.User; {
	case r.token != "":
		options = append(options, sr.BearerToken(r.token))
	case r.username != "":
		options = append(options, sr.BasicAuth(r.username, r.password))
	case user != nil:
		password, _ := user.Password()
		options = append(options, sr.BasicAuth(user.Username(), password))
	}
	api, err := sr.NewClient(options...)
	return &client{r, api, env}, err
}

// ask tries a request until the registry answers it. The error is errAbsent, or one that must stop the run.
func (c *client) ask(ctx context.Context, request func() error) error {
	isAbsent := false
	err := remote.Retry(ctx, c.env, c.server(), func() error {
		err := request()
		answer, isAnswer := errors.AsType[*sr.ResponseError](err)
		switch {
		case !isAnswer:
			return remote.WithoutURL(err)
		// A proxy's 404, or that for a wrong path, has none of these codes.
		case slices.Contains([]*sr.Error{sr.ErrSubjectNotFound, sr.ErrVersionNotFound, sr.ErrSchemaNotFound}, answer.SchemaError()):
			isAbsent = true
			return nil
		case remote.IsPassing(answer.StatusCode):
			return fmt.Errorf("it answered %d %.200q", answer.StatusCode, answer.Message)
		}
		return remote.Permanentf("it answered %d %.500q; %s", answer.StatusCode, answer.Message, adviceFor(answer.StatusCode))
	})
	if isAbsent {
		return errAbsent
	}
	return err
}

func adviceFor(status int) string {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return "check the `username` and `password`, or the `token`, in `registry`"
	case http.StatusConflict:
		return "make `schema` compatible with the subject's earlier versions, or name another `subject` in `registry`"
	case http.StatusUnprocessableEntity:
		return "check `schema`"
	}
	return "check the address in `registry`"
}

func (c *client) byID(ctx context.Context, id int) (Schema, error) {
	var stored sr.Schema
	err := c.ask(ctx, func() (err error) {
		stored, err = c.api.SchemaByID(ctx, id)
		return err
	})
	if err != nil {
		return Schema{}, err
	}
	return c.complete(ctx, stored)
}

func (c *client) byVersion(ctx context.Context, subject string, version int) (stored sr.SubjectSchema, err error) {
	err = c.ask(ctx, func() (err error) {
		stored, err = c.api.SchemaByVersion(ctx, subject, version)
		return err
	})
	return stored, err
}

// complete fetches all that a schema refers to.
func (c *client) complete(ctx context.Context, stored sr.Schema) (Schema, error) {
	schema := Schema{Type: stored.Type, Source: Source{Text: stored.Schema}}
	return schema, c.addImports(ctx, &schema, stored.References, map[string]bool{})
}

func (c *client) addImports(ctx context.Context, to *Schema, references []sr.SchemaReference, seen map[string]bool) error {
	for _, reference := range references {
		if seen[reference.Name] {
			continue
		}
		seen[reference.Name] = true
		if len(seen) > maxImports {
			return fmt.Errorf("%s has a schema that refers to over %d others", c.server(), maxImports)
		}
		// A version that has been retired still serves the schemas that refer to it.
		stored, err := c.byVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
		if errors.Is(err, errAbsent) {
			return fmt.Errorf("%s lacks version %d of %s, to which a schema refers; restore it there", c.server(), reference.Version, reference.Subject)
		}
		if err == nil {
			err = c.addImports(ctx, to, stored.References, seen)
		}
		if err != nil {
			return err
		}
		to.Imports = append(to.Imports, Source{Name: reference.Name, Text: stored.Schema.Schema})
	}
	return nil
}

// publish returns a schema's id under a subject. Each import has its name as its subject, as with the Java client.
func (c *client) publish(ctx context.Context, subject string, schema Schema) (id int, err error) {
	published := map[string]sr.SchemaReference{}
	stored := func(source Source) sr.Schema {
		s := sr.Schema{Type: schema.Type, Schema: source.Text}
		for _, name := range source.Uses {
			s.References = append(s.References, published[name])
		}
		return s
	}
	for _, source := range schema.Imports {
		if _, err := c.register(ctx, source.Name, stored(source)); err != nil {
			return 0, err
		}
		found, err := c.find(ctx, source.Name, stored(source))
		if err != nil {
			return 0, fmt.Errorf("cannot find the version of %s: %w", source.Name, err)
		}
		published[source.Name] = sr.SchemaReference{Name: source.Name, Subject: source.Name, Version: found.Version}
	}
	return c.register(ctx, subject, stored(schema.Source))
}

func (c *client) find(ctx context.Context, subject string, schema sr.Schema) (found sr.SubjectSchema, err error) {
	err = c.ask(ctx, func() (err error) {
		found, err = c.api.LookupSchema(ctx, subject, schema)
		return err
	})
	return found, err
}

// register looks for the schema first, since that needs no right to write.
func (c *client) register(ctx context.Context, subject string, schema sr.Schema) (id int, err error) {
	found, err := c.find(ctx, subject, schema)
	if !errors.Is(err, errAbsent) {
		return found.ID, err
	}
	err = c.ask(ctx, func() (err error) {
		id, err = c.api.RegisterSchema(ctx, subject, schema, -1, -1)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("cannot register the schema under %s: %w", subject, err)
	}
	return id, nil
}
