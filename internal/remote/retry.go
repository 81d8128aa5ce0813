// Package remote holds what every client of a server needs: retrying, TLS settings and HTTP.
package remote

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
	// oneShotPause is the longest that such a run waits because a server asks it to.
	oneShotPause = time.Minute
	remindEvery  = 30 * time.Second
)

// A Permanent error is one that trying again will not cure.
type Permanent struct{ error }

func (p Permanent) Unwrap() error { return p.error }

// Permanentf makes a Permanent error.
func Permanentf(format string, args ...any) error { return Permanent{fmt.Errorf(format, args...)} }

// A Postponed error says when to try again.
type Postponed struct {
	Err   error
	Delay time.Duration
	// Progressed says that the attempt did part of the work, so the count of failures starts again.
	Progressed bool
}

func (p Postponed) Error() string { return p.Err.Error() }
func (p Postponed) Unwrap() error { return p.Err }

// Retry calls attempt, with growing pauses, until it succeeds, fails for good or
// ctx ends. A one-shot run gives up after a while. It keeps env.Link up to date.
// server is for messages, so it must hold no secret.
func Retry(ctx context.Context, env *component.Env, server string, attempt func() error) error {
	var since, reminded time.Time
	env.Link.Begin()
	for delay := firstDelay; ctx.Err() == nil; delay = min(2*delay, longestDelay) {
		err := attempt()
		if err == nil {
			env.Link.Set(component.Connected)
			if !since.IsZero() {
				env.Log.Info("working again", "server", server, "after", time.Since(since).Round(time.Millisecond))
			}
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		env.Link.Fail(server, err)
		postponed, _ := errors.AsType[Postponed](err)
		if since.IsZero() || postponed.Progressed {
			since, delay = time.Now(), firstDelay
		}
		pause := max(delay/2+rand.N(delay/2), postponed.Delay)
		if !env.Durable && pause > oneShotPause {
			return fmt.Errorf("%s: %w, and it asks for a pause of %s; run again then, or with --state to wait for it", server, err, pause.Round(time.Second))
		}
		if _, ok := errors.AsType[Permanent](err); ok || isUntrusted(err) || !env.Durable && time.Since(since) > oneShotPatience {
			return fmt.Errorf("%s: %w", server, err)
		}
		if time.Since(reminded) > remindEvery {
			env.Log.Warn("failed; will keep trying", "server", server, "error", err, "pause", pause.Round(time.Millisecond))
			reminded = time.Now()
		}
		component.Sleep(ctx, pause)
	}
	return fmt.Errorf("%s: %w", server, ctx.Err())
}
