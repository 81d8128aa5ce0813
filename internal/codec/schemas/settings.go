// Package schemas is the client of a Confluent-compatible schema registry, and the framing by which a message names its schema there.
package schemas

import (
	"net/url"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/remote"
)

// A Registry is the `registry` setting.
type Registry struct {
	url                       component.Text
	username, password, token string
	subject                   component.Text
	tls                       *remote.TLS

	build   *component.Build
	address *url.URL
}

// Setting declares `registry`, which stays nil if it is left out.
func Setting(into **Registry) component.Setting {
	return component.Setting{Name: "registry", Into: into, Doc: "Avro, Protobuf and JSON: the [schema registry](../schemas.md#a-schema-registry) in which each message names its schema."}
}

// Settings implements component.Config.
func (r *Registry) Settings() []component.Setting {
	return []component.Setting{
		{Name: "url", Into: &r.url, Main: true, Required: true, Doc: "Its address."},
		{Name: "username", Into: &r.username, Doc: "The user, or the API key."},
		{Name: "password", Into: &r.password, Doc: "The password, or the API secret. Write it as `${env:NAME}`."},
		{Name: "token", Into: &r.token, Doc: "Sent as `Authorization: Bearer`, in place of those."},
		{Name: "subject", Into: &r.subject, Doc: "For an output: the subject of its schema. The default is the Kafka topic's name and `-value`."},
		{Name: "tls", Into: &r.tls, Doc: "The files to use for HTTPS."},
	}
}

// Prepare checks the settings, if there are any.
func (r *Registry) Prepare(b *component.Build) (err error) {
	if r == nil {
		return nil
	}
	r.build = b
	if r.address, err = remote.ParseWebURL("registry", r.url, r.tls); err != nil {
		return err
	}
	if r.token != "" && (r.username != "" || r.address.User != nil) {
		return r.url.At.Errorf("`registry` takes a `token` or a `username`, not both")
	}
	return nil
}

// server is for messages, and so has no secret.
func (r *Registry) server() string {
	return "the schema registry at " + r.address.Scheme + "://" + r.address.Host
}
