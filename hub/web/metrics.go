package web

import (
	"context"
	"errors"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

var (
	brokerMetric  = prometheus.NewDesc("andon_hub_broker_connected", "1 while the hub receives from its broker.", nil, nil)
	onlineMetric  = prometheus.NewDesc("andon_hub_station_online", "1 while the station is online.", []string{"station"}, nil)
	waitingMetric = prometheus.NewDesc("andon_hub_review_frames", "Frames that wait for review.", []string{"station", "rule"}, nil)
)

func (s *server) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), storeCollector{s})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// storeCollector fails the scrape if the store fails, so that counts as the hub being down.
type storeCollector struct{ *server }

func (storeCollector) Describe(chan<- *prometheus.Desc) {}

func (c storeCollector) Collect(out chan<- prometheus.Metric) {
	flag := func(metric *prometheus.Desc, on bool, labels ...string) {
		out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, map[bool]float64{true: 1}[on], labels...)
	}
	flag(brokerMetric, c.Disconnected == nil || !c.Disconnected())
	stations, stationsErr := c.Store.Stations(context.Background())
	for _, station := range stations {
		flag(onlineMetric, station.Online, station.Name)
	}
	queues, err := c.Store.Waiting(context.Background())
	for _, queue := range queues {
		out <- prometheus.MustNewConstMetric(waitingMetric, prometheus.GaugeValue, float64(queue.Frames), queue.Station, queue.Rule)
	}
	if err = errors.Join(stationsErr, err); err != nil {
		out <- prometheus.NewInvalidMetric(onlineMetric, err)
	}
}
