package web

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// DefaultDrainTimeout fits within the 30 seconds after which Kubernetes kills a process.
const DefaultDrainTimeout = 20 * time.Second

// Serve is [Config.Serve] with the defaults.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	return Config{}.Serve(ctx, listener, handler)
}

// Serve answers on the listener until ctx ends, and then drains. For DrainDelay it fails /readyz but takes
// calls still; then it closes the listener, and gives the calls in progress DrainTimeout to finish.
func (c Config) Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	log := cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	calls := context.WithValue(context.Background(), stopKey{}, ctx.Done())
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if stopping(r) { // The caller's next call then goes to another server.
				w.Header().Set("Connection", "close")
			}
			handler.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return calls },
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10, // Every open connection may hold this much.
	}
	if c.Log == nil {
		server.ErrorLog = nil // A handler's panic must show somewhere.
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	timeout := cmp.Or(c.DrainTimeout, DefaultDrainTimeout)
	log.Info("draining HTTP", "delay", c.DrainDelay.String(), "timeout", timeout.String())
	time.Sleep(c.DrainDelay)
	finishing, cancel := context.WithTimeout(calls, timeout)
	defer cancel()
	if server.Shutdown(finishing) != nil {
		log.Warn("cut off the calls that had not finished in time")
		return server.Close()
	}
	return nil
}

// stopKey holds, in a call's context, the channel that closes when its server starts to drain.
type stopKey struct{}

func stopping(r *http.Request) bool {
	stop, _ := r.Context().Value(stopKey{}).(<-chan struct{})
	select {
	case <-stop:
		return true
	default:
		return false
	}
}

// ready says why no more calls should be sent here, if so.
func (c Config) ready(r *http.Request) error {
	if stopping(r) {
		return errors.New("the server is stopping")
	}
	if c.Ready == nil {
		return nil
	}
	return c.Ready()
}
