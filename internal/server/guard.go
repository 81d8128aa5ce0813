package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weir-stream/weir/internal/server/console"
)

// A guard stands before every route.
type guard struct {
	token string
	// open turns the token off. Host and Origin then keep web pages out.
	open  bool
	hosts []string
}

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func (g guard) protect(next http.Handler, log *slog.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case !g.knowsHost(r.Host):
			refuse(w, http.StatusForbidden, "the server does not go by this name; start it with --allow-host NAME")
		case !g.trustsOrigin(r):
			refuse(w, http.StatusForbidden, "requests from other sites are refused")
		case !isPublic(r) && !g.authorises(r):
			header.Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "send the server's token as `Authorization: Bearer TOKEN`")
		default:
			if r.Method != http.MethodGet && r.URL.Path != playgroundPath {
				log.Info("request", "method", r.Method, "path", r.URL.Path, "from", r.RemoteAddr)
			}
			next.ServeHTTP(w, r)
		}
	})
}

// knowsHost stops a page that has pointed its own name at this machine. An IP address cannot be so pointed.
func (g guard) knowsHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	_, err := netip.ParseAddr(name)
	return err == nil || strings.EqualFold(name, "localhost") || g.isListed(name)
}

func (g guard) isListed(name string) bool {
	return name != "" && slices.ContainsFunc(g.hosts, func(host string) bool { return strings.EqualFold(host, name) })
}

func (g guard) trustsOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	page, err := url.Parse(origin)
	return origin == "" || err == nil && page.Host != "" && strings.EqualFold(page.Host, r.Host)
}

// isPublic is true of what tells nothing about pipelines: probes, and the console's own files.
func isPublic(r *http.Request) bool {
	path := r.URL.Path
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) &&
		(path == "/" || path == healthPath || path == readyPath || console.Has(path))
}

func (g guard) authorises(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(g.token))
	return g.open || g.token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
}

func refuse(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(huma.NewError(status, detail)) // the client may have gone
}

// limitTime ends the work for a request that has taken too long.
func (a *api) limitTime(ctx huma.Context, next func(huma.Context)) {
	limited, cancel := context.WithTimeout(ctx.Context(), a.timeout)
	defer cancel()
	next(huma.WithContext(ctx, limited))
}

// untimed marks a route whose work may take as long as reading the input did.
func untimed(op huma.Operation) huma.Operation {
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		_, w := humago.Unwrap(ctx)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // otherwise the server's own holds
		next(ctx)
	}}
	return op
}
