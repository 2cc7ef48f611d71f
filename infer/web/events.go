package web

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/cnn/cnn/infer/stream"
)

// ErrStarting is for a check of events to return while its learner is not yet open. The caller is told to come again.
var ErrStarting = errors.New("the learner is starting; try again later")

// EventsHandler returns a learner's HTTP interface. An event that passes check is accepted once
// publish has taken it.
func EventsHandler(check func(stream.Event) error, publish func(context.Context, stream.Event) error, config Config) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/events", config.guard(bounded(func(w http.ResponseWriter, r *http.Request) {
		var event stream.Event
		body, err := io.ReadAll(r.Body)
		if err == nil {
			event, err = stream.ParseEvent(body)
		}
		if err == nil {
			err = check(event)
		}
		if errors.Is(err, ErrStarting) {
			refuse(w, http.StatusServiceUnavailable, err.Error())
		} else if err != nil {
			refuseBody(w, err)
		} else if err := publish(r.Context(), event); err != nil {
			refuse(w, http.StatusServiceUnavailable, err.Error())
		} else {
			reply(w, http.StatusAccepted, map[string]bool{"accepted": true})
		}
	})))
	return config.finish(mux)
}
