package web

import (
	"errors"
	"fmt"
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/cnn/cnn/internal/limit"
)

// bodyBudget bounds the bytes of the requests in progress; further ones wait their turn.
const bodyBudget = 4 * limit.RecordBytes

// bounded limits the size of each body that next reads, and of all of them together.
func bounded(next http.HandlerFunc) http.HandlerFunc {
	bodies := semaphore.NewWeighted(bodyBudget)
	return func(w http.ResponseWriter, r *http.Request) {
		size := r.ContentLength
		if size > limit.RecordBytes {
			refuseBody(w, &http.MaxBytesError{Limit: limit.RecordBytes})
			return
		} else if size < 0 {
			size = limit.RecordBytes
		}
		if bodies.Acquire(r.Context(), size) != nil {
			return // The caller has gone.
		}
		defer bodies.Release(size)
		r.Body = http.MaxBytesReader(w, r.Body, limit.RecordBytes)
		next(w, r)
	}
}

// refuseBody says why a body could not be read.
func refuseBody(w http.ResponseWriter, err error) {
	if over, isOver := errors.AsType[*http.MaxBytesError](err); isOver {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is over the limit of %d bytes", over.Limit))
		return
	}
	refuse(w, http.StatusBadRequest, err.Error())
}
