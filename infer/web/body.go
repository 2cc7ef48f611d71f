package web

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"

	"golang.org/x/sync/semaphore"

	"github.com/cnn/cnn/internal/limit"
)

// bodyBudget bounds the bytes of the requests that are being worked on; further ones wait their turn.
const bodyBudget = 4 * limit.RecordBytes

// The budgets guard the process's memory, so every route draws on the same.
var inWork, inTransit = semaphore.NewWeighted(bodyBudget), newSpoolSpace()

// bounded limits the size of each body that next reads, and of all of them together. A call takes its
// turn only once its body has arrived, and gives it up before its reply is sent, so none waits for
// another's connection.
func bounded(next http.HandlerFunc) http.HandlerFunc {
	answer := func(w http.ResponseWriter, r *http.Request, body io.Reader) {
		upload := spool{space: inTransit}
		defer upload.release()
		size, err := io.CopyBuffer(&upload, body, make([]byte, chunkBytes))
		if err == nil {
			err = inWork.Acquire(r.Context(), size)
		}
		if err != nil {
			refuseBody(w, err)
			return
		}
		defer inWork.Release(size)
		arrived := *r
		arrived.Body, arrived.ContentLength = io.NopCloser(upload.reader()), size
		next(w, &arrived)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > limit.RecordBytes {
			refuseBody(w, &http.MaxBytesError{Limit: limit.RecordBytes})
			return
		}
		held := heldReply{ResponseWriter: w, status: http.StatusOK, body: spool{space: inTransit}}
		defer held.body.release()
		answer(&held, r, http.MaxBytesReader(w, r.Body, limit.RecordBytes))
		held.send()
	}
}

// heldReply is a reply that goes to the caller only when it is sent.
type heldReply struct {
	http.ResponseWriter
	status, size int
	body         spool
	err          error
}

func (h *heldReply) WriteHeader(status int) { h.status = status }

func (h *heldReply) Write(p []byte) (int, error) {
	n, err := h.body.Write(p)
	h.size, h.err = h.size+n, cmp.Or(h.err, err)
	return n, err
}

func (h *heldReply) send() {
	if h.err != nil {
		refuseBody(h.ResponseWriter, h.err)
		return
	}
	h.Header().Set("Content-Length", strconv.Itoa(h.size))
	h.ResponseWriter.WriteHeader(h.status)
	_, _ = io.Copy(h.ResponseWriter, h.body.reader()) // It fails only when the caller has gone.
}

// refuseBody says why a body could not be read.
func refuseBody(w http.ResponseWriter, err error) {
	over, isOver := errors.AsType[*http.MaxBytesError](err)
	switch {
	case isOver:
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is over the limit of %d bytes", over.Limit))
	case errors.Is(err, errNoRoom):
		refuse(w, http.StatusServiceUnavailable, err.Error())
	case errors.Is(err, os.ErrDeadlineExceeded):
		refuse(w, http.StatusRequestTimeout, "the request did not arrive in time")
	default:
		refuse(w, http.StatusBadRequest, err.Error())
	}
}
