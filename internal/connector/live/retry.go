// Package live holds what the connectors to other systems share: message
// formats, the outbox, identities, TLS settings and retrying.
package live

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weir-stream/weir/internal/component"
)

const (
	firstDelay   = 50 * time.Millisecond
	longestDelay = 5 * time.Second
	// oneShotPatience ends a run that nobody expects to wait for a server.
	oneShotPatience = 20 * time.Second
	remindEvery     = 30 * time.Second
)

// A Permanent error is one that trying again will not cure.
type Permanent struct{ error }

func (p Permanent) Unwrap() error { return p.error }

// Permanentf makes a Permanent error.
func Permanentf(format string, args ...any) error { return Permanent{fmt.Errorf(format, args...)} }

// A Postponed error comes from a server that has said when to try again.
type Postponed struct {
	Err   error
	Delay time.Duration
}

func (p Postponed) Error() string { return p.Err.Error() }

// Retry calls attempt, with growing pauses, until it succeeds, fails for good or
// ctx ends. A one-shot run gives up after a while. server is for messages, so
// it must hold no secret.
func Retry(ctx context.Context, env *component.Env, server string, attempt func() error) error {
	var since, reminded time.Time
	for delay := firstDelay; ctx.Err() == nil; delay = min(2*delay, longestDelay) {
		err := attempt()
		if err == nil {
			if !since.IsZero() {
				env.Log.Info("working again", "server", server, "after", time.Since(since).Round(time.Millisecond))
			}
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		if since.IsZero() {
			since = time.Now()
		}
		pause := delay/2 + rand.N(delay/2)
		if postponed, ok := errors.AsType[Postponed](err); ok {
			pause = max(pause, postponed.Delay)
		}
		if _, ok := errors.AsType[Permanent](err); ok || isUntrusted(err) || !env.Durable && time.Since(since) > oneShotPatience {
			return fmt.Errorf("%s: %w", server, err)
		}
		if time.Since(reminded) > remindEvery {
			env.Log.Warn("failed; will keep trying", "server", server, "error", err)
			reminded = time.Now()
		}
		Sleep(ctx, pause)
	}
	return fmt.Errorf("%s: %w", server, ctx.Err())
}

// Sleep waits for d, and reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
