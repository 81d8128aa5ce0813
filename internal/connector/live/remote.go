// Package live holds what the connectors to other systems share: the outbox, identities and OAuth.
package live

import "github.com/weir-stream/weir/internal/remote"

// These are in package remote, where a format can reach them too.
type (
	// Permanent is remote.Permanent.
	Permanent = remote.Permanent
	// Postponed is remote.Postponed.
	Postponed = remote.Postponed
	// TLS is remote.TLS.
	TLS = remote.TLS
)

// These are the functions of package remote.
var (
	Permanentf    = remote.Permanentf
	Retry         = remote.Retry
	Sleep         = remote.Sleep
	WatchKeyPair  = remote.WatchKeyPair
	NewHTTPClient = remote.NewHTTPClient
	IsPassing     = remote.IsPassing
	WithoutURL    = remote.WithoutURL
	ParseWebURL   = remote.ParseWebURL
)
