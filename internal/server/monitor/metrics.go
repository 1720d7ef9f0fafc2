// Package monitor tells operators how a server is doing, as Prometheus metrics and a health check over HTTP.
//
// A statement costs it a few atomic additions, and a scan one for each batch. What can be read off the server's
// state is computed only when it is scraped. No metric names a table, a role or a value.
package monitor

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Command is a kind of statement.
type Command int

// The kinds of statement that are counted apart.
const (
	Other Command = iota
	Select
	Fetch
	Insert
	Update
	Delete
	Copy
	Vacuum
	Analyze
	Transaction
)

var commandNames = [...]string{"other", "select", "fetch", "insert", "update", "delete", "copy", "vacuum", "analyze", "transaction"}

// Metrics counts what one server does. It is safe for concurrent use. A nil Metrics counts nothing.
type Metrics struct {
	registry *prometheus.Registry
	commands [len(commandNames)]commandMetrics
	errors   *prometheus.CounterVec

	bytesRead, bytesSkipped prometheus.Counter
	estimateError           prometheus.Histogram
	lastAudit               atomic.Pointer[time.Time]
}

type commandMetrics struct {
	succeeded, failed prometheus.Counter
	duration          prometheus.Observer
}

// New returns the metrics of a server, whose state observe describes.
func New(observe func() State) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		collectors.NewBuildInfoCollector(), stateCollector(observe))
	add := promauto.With(m.registry)
	queries := add.NewCounterVec(prometheus.CounterOpts{Name: "winnow_queries_total", Help: "Statements that have ended."}, []string{"command", "outcome"})
	durations := add.NewHistogramVec(prometheus.HistogramOpts{
		Name: "winnow_query_duration_seconds", Help: "Time from the start of a statement to its last row.",
		Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300},
	}, []string{"command"})
	for command, name := range commandNames {
		m.commands[command] = commandMetrics{queries.WithLabelValues(name, "ok"), queries.WithLabelValues(name, "error"), durations.WithLabelValues(name)}
	}
	m.errors = add.NewCounterVec(prometheus.CounterOpts{Name: "winnow_errors_total", Help: "Errors sent to sessions."}, []string{"sqlstate"})
	m.bytesRead = add.NewCounter(prometheus.CounterOpts{
		Name: "winnow_scan_read_bytes_total", Help: "Bytes of scanned tables' files, in all columns, for the share of their pages that was visited."})
	m.bytesSkipped = add.NewCounter(prometheus.CounterOpts{
		Name: "winnow_scan_skipped_bytes_total", Help: "Bytes of scanned tables' files, in all columns, for the share of their pages that was not visited."})
	m.estimateError = add.NewHistogram(prometheus.HistogramOpts{
		Name: "winnow_estimate_error_ratio", Help: "The factor by which the estimated rows of a filtered scan missed the true count, either way.",
		Buckets: []float64{1, 1.01, 1.05, 1.1, 1.25, 1.5, 2, 4, 10, 100, 1000},
	})
	return m
}

// Statement counts a statement that has ended.
func (m *Metrics) Statement(command Command, took time.Duration, err error) {
	if m == nil {
		return
	}
	c := &m.commands[command]
	if c.duration.Observe(took.Seconds()); err == nil {
		c.succeeded.Inc()
	} else {
		c.failed.Inc()
	}
}

// Error counts an error that a client is told of, whether or not a statement had begun.
func (m *Metrics) Error(err error) {
	if m != nil {
		m.errors.WithLabelValues(string(pgerr.From(err).Code)).Inc()
	}
}
