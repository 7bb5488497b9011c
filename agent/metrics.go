package agent

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"andon/agent/wire"
	"andon/capture"
)

// metrics holds what is counted as it happens. The rest is read from the status at each scrape.
type metrics struct {
	registry           *prometheus.Registry
	scoring            prometheus.Histogram
	latency            *prometheus.HistogramVec
	alerts, labels     *prometheus.CounterVec
	unkept, unshadowed prometheus.Counter
}

func newMetrics(s *Station) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), statusCollector{s})
	with, seconds := promauto.With(registry), prometheus.ExponentialBuckets(0.001, 2, 14)
	return &metrics{
		registry:   registry,
		scoring:    with.NewHistogram(prometheus.HistogramOpts{Name: "andon_scoring_seconds", Help: "Time that a model takes for one picture.", Buckets: seconds}),
		latency:    with.NewHistogramVec(prometheus.HistogramOpts{Name: "andon_verdict_seconds", Help: "Time from a frame's capture to its verdict.", Buckets: seconds}, []string{"camera", "rule"}),
		alerts:     with.NewCounterVec(prometheus.CounterOpts{Name: "andon_alerts_total", Help: "Alerts raised."}, []string{"rule", "cause"}),
		labels:     with.NewCounterVec(prometheus.CounterOpts{Name: "andon_labels_total", Help: "Labels entered at the station."}, []string{"rule", "label", "override"}),
		unshadowed: with.NewCounter(prometheus.CounterOpts{Name: "andon_shadow_skipped_total", Help: "Inspections that a trial's shadow had no time for."}),
		unkept:     with.NewCounter(prometheus.CounterOpts{Name: "andon_recent_failures_total", Help: "Recent frames that could not be written."}),
	}
}

// Metrics is what /metrics serves.
func (s *Station) Metrics() prometheus.Gatherer { return s.metrics.registry }

type statusCollector struct{ station *Station }

// Describe sends nothing, since a reload changes which cameras and rules there are.
func (statusCollector) Describe(chan<- *prometheus.Desc) {}

// sampler sends metrics that share their labels.
type sampler struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (s sampler) send(kind prometheus.ValueType, name, help string, value float64) {
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("andon_"+name, help, nil, s.labels), kind, value)
}

func (s sampler) gauge(name, help string, value float64) {
	s.send(prometheus.GaugeValue, name, help, value)
}

func (s sampler) count(name, help string, value uint64) {
	s.send(prometheus.CounterValue, name, help, float64(value))
}

func (s sampler) flag(name, help string, on bool) {
	if on {
		s.gauge(name, help, 1)
	} else {
		s.gauge(name, help, 0)
	}
}

func (c statusCollector) Collect(out chan<- prometheus.Metric) {
	status := c.station.Status()
	c.station.mu.Lock()
	reloaded := c.station.reload == nil
	c.station.mu.Unlock()

	s := sampler{out: out}
	s.gauge("problems", "Problems that the status lists.", float64(len(status.Problems)))
	s.flag("config_reload_ok", "0 while the last reload has failed.", reloaded)
	s.gauge("policy_version", "The pushed policy in force; 0 for none.", float64(status.PolicyVersion))
	s.flag("policy_refused", "1 while the last pushed policy stands refused.", status.Refused != nil)
	s.gauge("outbox_records", "Records that wait for the centre's ack.", float64(status.Outbox.Records))
	s.gauge("outbox_bytes", "The outbox's size, against its quota.", float64(status.Outbox.Bytes))
	s.gauge("outbox_quota_bytes", "The outbox's quota.", float64(status.Outbox.Quota))
	s.count("outbox_lost_total", "Records dropped since the data folder was made.", status.Outbox.Lost)
	s.gauge("recent_bytes", "The size of the recent frames.", float64(status.Recent.Bytes))
	s.gauge("recent_seconds", "How far back the recent frames go.", status.Recent.Days*24*3600)
	if l := c.station.link.Load(); l != nil && status.Link != nil {
		counters := l.Counters()
		s.flag("link_connected", "1 while the broker is connected.", status.Link.Connected)
		s.flag("link_missing_acks", "1 while records go unacked.", status.Link.MissingAcks)
		s.count("link_connections_total", "Connections made to the broker.", counters.Connections)
		s.count("link_sent_bytes_total", "Bytes of records and frames sent.", counters.BytesSent)
		s.count("link_sent_records_total", "Records sent, repeats included.", counters.RecordsSent)
		s.count("link_resent_records_total", "Records sent again for want of an ack.", counters.RecordsResent)
	}
	c.station.collectDiagnosis(out)
	for id, camera := range status.Cameras {
		collectCamera(sampler{out, prometheus.Labels{"camera": id}}, camera)
	}
	for id, rule := range status.Rules {
		for verdict, count := range rule.Verdicts {
			labels := prometheus.Labels{"camera": rule.Camera, "rule": id, "verdict": string(verdict)}
			sampler{out, labels}.count("inspections_total", "Inspections since the start.", uint64(count))
		}
		sampler{out, prometheus.Labels{"rule": id}}.flag("rule_diverted", "1 while rejects are sent to review.", !rule.DivertedUntil.IsZero())
	}
}

func collectCamera(s sampler, camera wire.CameraStatus) {
	s.flag("camera_up", "1 while the camera delivers.", camera.State == string(capture.Running))
	s.count("camera_frames_total", "Frames or files that came in.", camera.Frames)
	s.count("camera_skipped_total", "Looks left out for fresher ones.", camera.Skipped)
	s.count("camera_missed_parts_total", "Parts that could not be inspected in time.", camera.Missed)
	s.count("camera_restarts_total", "Times that the camera's worker was started again.", camera.Restarts)
}
