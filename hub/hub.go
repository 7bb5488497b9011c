// Package hub is the centre. This package only wires its parts:
//
//	broker -> ingest -> store <- web, with overview, thresholds, models, trials, late and export behind it
//	broker <- courier <-'
//
// access guards the broker and the pages, and estimate is the arithmetic.
package hub

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"andon/hub/access"
	"andon/hub/courier"
	"andon/hub/ingest"
	"andon/hub/models"
	"andon/hub/store"
	"andon/hub/web"
	"andon/internal/core"
	"andon/internal/mqtt"
)

// Options configure a hub. Addresses are HOST:PORT, and port 0 takes a free one.
type Options struct {
	Data string // the folder
	// Servers, if set, hold the store, and make this hub one of any number of replicas. It needs Broker.
	Servers *store.Servers
	Listen  string // for the pages and the API
	// Broker is an existing one to use. Without its URL, the hub runs its own at BrokerListen.
	Broker       mqtt.Broker
	BrokerListen string
	Security     access.Security
	Retention    store.Retention
	// Backbone is what retraining builds on; see models.Options.
	Backbone string
	Log      *slog.Logger
}

// Hub is a running hub.
type Hub struct {
	Store *store.Store
	Guard *access.Guard
	// Models retrains and rolls out. A trials.Desk stands on it.
	Models *models.Workshop
	// URL is that of the pages, and BrokerURL what stations on this machine connect to.
	URL, BrokerURL string

	log       *slog.Logger
	receiving atomic.Bool
	cleanUps  []func()
}

// What the hub's folder holds for the running process alone.
const (
	brokerFolder = "broker"
	lockFile     = "hub.lock"
)

// Start returns once the pages are up. An existing broker need not be. ctx bounds only the start:
// the caller must Close the hub.
func Start(ctx context.Context, options Options) (_ *Hub, err error) {
	h := &Hub{log: options.Log}
	defer func() {
		if err != nil {
			h.Close()
		}
	}()
	if options.Servers != nil && options.Broker.URL == "" {
		return nil, core.Invalidf("replicas need one broker that all of them use; name it with --broker")
	}
	unlock, err := lock(options.Data)
	if err != nil {
		return nil, err
	}
	h.onClose(unlock)
	if options.Servers != nil {
		h.Store, err = store.Connect(ctx, *options.Servers)
	} else {
		h.Store, err = store.Open(ctx, options.Data)
	}
	if err != nil {
		return nil, err
	}
	h.onClose(func() { _ = h.Store.Close() })
	h.Guard = access.New(h.Store, options.Data)

	broker := options.Broker
	if broker.URL == "" {
		own, err := h.Guard.StartBroker(options.BrokerListen, filepath.Join(options.Data, brokerFolder), options.Security)
		if err != nil {
			return nil, err
		}
		h.onClose(own.Close)
		broker = own.Own()
	} else if err = broker.Validate(); err != nil {
		return nil, core.Invalid(err)
	} else if _, err = broker.TLS(); err != nil {
		return nil, err
	}
	h.BrokerURL = broker.URL
	subscribed := h.receive(broker, options.Servers != nil)
	if options.Broker.URL == "" { // so that a station's first records need not be sent twice
		select {
		case <-subscribed:
		case <-time.After(5 * time.Second):
		}
	}
	if h.Models, err = models.Open(models.Options{Store: h.Store, Broker: broker, Backbone: options.Backbone, Log: h.log}); err != nil {
		return nil, err
	}
	h.onClose(h.Models.Close)
	h.background(func(ctx context.Context) { h.prune(ctx, options.Retention) })
	return h, h.serve(options)
}

func (h *Hub) onClose(cleanUp func()) { h.cleanUps = append(h.cleanUps, cleanUp) }

// background runs work until Close, which waits for it.
func (h *Hub) background(work func(context.Context)) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	h.onClose(func() { stop(); running.Wait() })
}

// Close stops what Start started, in reverse.
func (h *Hub) Close() {
	for _, cleanUp := range slices.Backward(h.cleanUps) {
		cleanUp()
	}
	h.cleanUps = nil
}

func lock(folder string) (unlock func(), err error) {
	var file *os.File
	if err = os.MkdirAll(folder, 0o700); err == nil {
		file, err = os.OpenFile(filepath.Join(folder, lockFile), os.O_CREATE|os.O_RDWR, 0o600)
	}
	if err != nil {
		return nil, core.Invalidf("the hub needs a folder that it can write to: %w", err)
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("another hub is running on %s; stop it, or name another folder: %w", folder, err)
	}
	return func() { _ = file.Close() }, nil
}

func (h *Hub) receive(broker mqtt.Broker, shared bool) (subscribed <-chan struct{}) {
	const name = "andon-hub"
	clientID := func() string { return name + "-" + rand.Text()[:10] }
	h.background((&courier.Courier{Store: h.Store, Broker: broker, ClientID: clientID(), Log: h.log}).Run)
	first := make(chan struct{})
	announce := sync.OnceFunc(func() { close(first) })
	h.background(func(ctx context.Context) {
		receiver := ingest.Receiver{
			Broker: broker, ClientID: clientID(), Log: h.log, Check: store.Check,
			Store: func(deliveries []ingest.Delivery) error { return h.Store.Keep(context.WithoutCancel(ctx), deliveries) },
		}
		if shared {
			receiver.Share = name
		}
		receiver.Serve(ctx, func(conn *mqtt.Conn) {
			h.receiving.Store(true)
			defer h.receiving.Store(false)
			h.log.Info("receiving from the broker", "broker", broker.URL)
			announce()
			<-conn.Alive().Done()
		})
	})
	return first
}

func (h *Hub) cutOff() bool { return !h.receiving.Load() }

func (h *Hub) prune(ctx context.Context, limits store.Retention) {
	for rounds := time.Tick(15 * time.Minute); ; {
		switch pruned, err := h.Store.Prune(ctx, limits, time.Now()); {
		case err != nil && ctx.Err() == nil:
			h.log.Error("the retention limits could not be applied", "cause", err)
		case pruned != store.Pruned{}:
			h.log.Info("removed what is past the retention limits", "frames", pruned.Frames, "records", pruned.Records)
		}
		select {
		case <-rounds:
		case <-ctx.Done():
			return
		}
	}
}

func (h *Hub) serve(options Options) error {
	listener, url, err := h.Guard.Listen(options.Listen, options.Security)
	if err != nil {
		return err
	}
	h.URL = url
	server := &http.Server{
		Handler:           web.New(web.Options{Store: h.Store, Guard: h.Guard, Models: h.Models, Log: h.log, Disconnected: h.cutOff}),
		ReadHeaderTimeout: 20 * time.Second, ReadTimeout: 10 * time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(h.log.Handler(), slog.LevelDebug),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			h.log.Error("the pages are down", "cause", err)
		}
	}()
	h.onClose(func() {
		grace, stop := context.WithTimeout(context.Background(), 3*time.Second)
		defer stop()
		_ = server.Shutdown(grace)
		_ = server.Close()
	})
	return nil
}
