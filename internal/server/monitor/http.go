package monitor

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"
)

const (
	checkTimeout   = 5 * time.Second
	requestTimeout = 30 * time.Second
	// idleTimeout is above any usual interval between scrapes.
	idleTimeout = 5 * time.Minute
	maxScrapes  = 8
)

// NewServer returns a server of /metrics and of /healthz, which fails when check does.
func (m *Metrics) NewServer(check func(context.Context) error, log zerolog.Logger) *http.Server {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), checkTimeout)
		defer cancel()
		if err := check(ctx); err != nil {
			// The reason may name hosts and roles, and whoever asks has not logged in.
			log.Error().Err(err).Msg("health check failed")
			http.Error(w, "unhealthy: see the log", http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n")) // the client has gone
	})
	return &http.Server{Handler: routes, ReadTimeout: requestTimeout, WriteTimeout: requestTimeout, IdleTimeout: idleTimeout}
}
