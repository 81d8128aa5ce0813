package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

func TestARoutesWorkEndsWithItsTime(t *testing.T) {
	mux := http.NewServeMux()
	a := &api{huma: humago.New(mux, huma.DefaultConfig("Weir", "test")), timeout: time.Millisecond}
	add(a, operation(http.MethodGet, "/slow", "slow", ""), func(ctx context.Context, _ *struct{}) (*struct{}, error) {
		select {
		case <-ctx.Done():
		case <-time.After(10 * time.Second):
		}
		return nil, ctx.Err()
	})
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/slow", nil))
	if response.Code != http.StatusServiceUnavailable {
		t.Errorf("status %d", response.Code)
	}
}
