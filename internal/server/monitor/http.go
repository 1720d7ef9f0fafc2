package monitor

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"
)

const (
	checkTimeout  = 5 * time.Second
	scrapeTimeout = 30 * time.Second
	maxScrapes    = 8
)

// Route adds /metrics, and /healthz, which fails when check does.
func (m *Metrics) Route(routes *http.ServeMux, check func(context.Context) error, log zerolog.Logger) {
	metrics := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(scrapeTimeout)) // it fails only on a closed connection
		metrics.ServeHTTP(w, r)
	})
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
}
