package monitor

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/server/subscriber"
	"github.com/winnowdb/winnow/internal/table/maintain"
)

// State is a server at one moment.
type State struct {
	Sessions, ActiveSessions int64
	MemoryUsed, MemoryLimit  int64
	// Stored adds up all tables.
	Stored        snapshot.Totals
	Merges        maintain.Status
	Subscriptions subscriber.Totals
}

type reading struct {
	*prometheus.Desc
	kind  prometheus.ValueType
	value func(*State) int64
}

func gauge(name, help string, value func(*State) int64) reading {
	return reading{prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, value}
}

func counter(name, help string, value func(*State) int64) reading {
	return reading{prometheus.NewDesc(name, help, nil, nil), prometheus.CounterValue, value}
}

var readings = []reading{
	gauge("winnow_sessions", "Open sessions.", func(s *State) int64 { return s.Sessions }),
	gauge("winnow_active_sessions", "Sessions that are running a statement.", func(s *State) int64 { return s.ActiveSessions }),
	gauge("winnow_memory_used_bytes", "Memory reserved by queries and caches.", func(s *State) int64 { return s.MemoryUsed }),
	gauge("winnow_memory_limit_bytes", "The most that queries and caches may reserve.", func(s *State) int64 { return s.MemoryLimit }),
	gauge("winnow_rows", "Live rows in all tables.", func(s *State) int64 { return s.Stored.Rows }),
	gauge("winnow_data_files", "Parquet files in all tables.", func(s *State) int64 { return s.Stored.Files }),
	gauge("winnow_data_bytes", "Size of those files.", func(s *State) int64 { return s.Stored.FileBytes }),
	gauge("winnow_deleted_rows", "Deleted rows that are still in files.", func(s *State) int64 { return s.Stored.DeletedRows }),
	gauge("winnow_merge_backlog_rows", "Intraday rows that wait to be merged into Parquet.", func(s *State) int64 { return s.Stored.IntradayRows }),
	gauge("winnow_merge_backlog_bytes", "Memory that those rows take.", func(s *State) int64 { return s.Stored.IntradayBytes }),
	gauge("winnow_merges_running", "Tables that are being merged.", func(s *State) int64 { return s.Merges.Running }),
	counter("winnow_merges_total", "Merges that have committed.", func(s *State) int64 { return s.Merges.Committed }),
	counter("winnow_merge_failures_total", "Merges that have failed.", func(s *State) int64 { return s.Merges.Failed }),
	counter("winnow_merge_stalls_total", "Writes that had to wait for a merge.", func(s *State) int64 { return s.Merges.Stalls }),
	gauge("winnow_subscriptions", "Subscriptions that are enabled.", func(s *State) int64 { return s.Subscriptions.Enabled }),
	gauge("winnow_subscriptions_failing", "Subscriptions that an error has stopped.", func(s *State) int64 { return s.Subscriptions.Failing }),
	gauge("winnow_subscription_lag_seconds", "How far the slowest subscription is behind.", func(s *State) int64 { return int64(s.Subscriptions.Lag.Seconds()) }),
	gauge("winnow_subscription_copying_tables", "Tables that subscriptions are copying.", func(s *State) int64 { return s.Subscriptions.Copying }),
	counter("winnow_subscription_copied_rows_total", "Rows that those copies have read.", func(s *State) int64 { return s.Subscriptions.Copied }),
	counter("winnow_subscription_transactions_total", "Publishers' transactions that have been applied.", func(s *State) int64 { return s.Subscriptions.Transactions }),
	counter("winnow_subscription_missing_rows_total", "Rows that were updated or deleted there, and were not here.", func(s *State) int64 { return s.Subscriptions.Missing }),
	counter("winnow_subscription_errors_total", "Errors of subscriptions.", func(s *State) int64 { return s.Subscriptions.Errors }),
}

// stateCollector takes all the readings from one State.
type stateCollector func() State

func (stateCollector) Describe(out chan<- *prometheus.Desc) {
	for _, r := range readings {
		out <- r.Desc
	}
}

func (observe stateCollector) Collect(out chan<- prometheus.Metric) {
	state := observe()
	for _, r := range readings {
		out <- prometheus.MustNewConstMetric(r.Desc, r.kind, float64(r.value(&state)))
	}
}
