package web

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"andon/agent"
	"andon/config"
	"andon/internal/core"
)

const maxConnections = 512

// Server serves one station until Close.
type Server struct {
	// URL is where the network listener is, or "" if there is none.
	URL     string
	servers []*http.Server
}

// Serve opens the socket for the commands and, unless the station only runs once, the network listener.
func Serve(station *agent.Station) (*Server, error) {
	s, a, cfg := &Server{}, api{station}, station.Config()
	if cfg.Listen != config.Off && station.Mode == agent.Continuous {
		listener, url, err := listenTCP(cfg)
		if err != nil {
			return nil, err
		}
		s.URL = url
		s.start(listener, a.guard(a.withPages(a.routes())), station.Log)
	}
	socket, err := listenSocket(cfg.Data)
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("opening the socket for commands: %w", err)
	}
	s.start(socket, a.localRoutes(), station.Log)
	return s, nil
}

func listenTCP(cfg *config.Config) (listener net.Listener, url string, err error) {
	var secure *tls.Config
	if cfg.API.Cert != "" {
		pair, err := tls.LoadX509KeyPair(cfg.API.Cert, cfg.API.Key)
		if err != nil {
			return nil, "", core.Invalidf("api.cert and api.key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	}
	if listener, err = net.Listen("tcp", cfg.Listen); err != nil {
		return nil, "", fmt.Errorf("%w; give `listen` another port, or `off`", err)
	}
	if listener = netutil.LimitListener(listener, maxConnections); secure != nil {
		return tls.NewListener(listener, secure), "https://" + listener.Addr().String(), nil
	}
	return listener, "http://" + listener.Addr().String(), nil
}

func (s *Server) start(listener net.Listener, handler http.Handler, log *slog.Logger) {
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug), MaxHeaderBytes: 32 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * config.MaxDeadline, WriteTimeout: 4 * config.MaxDeadline, IdleTimeout: 2 * time.Minute,
	}
	s.servers = append(s.servers, server)
	go func() { _ = server.Serve(listener) }()
}

// Close gives the requests under way a moment to finish.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	for _, server := range s.servers {
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}
}
