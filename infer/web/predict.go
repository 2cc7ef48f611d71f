package web

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/limit"
)

const (
	// bodyBudget bounds the bytes of the requests in progress; further ones wait their turn.
	bodyBudget = 4 * limit.RecordBytes
	maxUploads = 1000
)

type predictor struct {
	service *serving.Service
	bodies  *semaphore.Weighted
}

// ServeHTTP replies with one answer, or with a list if there are several files or all models are asked.
func (p *predictor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	tooLarge := func() {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is over the limit of %d bytes", limit.RecordBytes))
	}
	size := r.ContentLength
	if size > limit.RecordBytes {
		tooLarge()
		return
	} else if size < 0 {
		size = limit.RecordBytes
	}
	if p.bodies.Acquire(r.Context(), size) != nil {
		return // The caller has gone.
	}
	defer p.bodies.Release(size)

	r.Body = http.MaxBytesReader(w, r.Body, limit.RecordBytes)
	requests, err := readRequests(r)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		tooLarge()
		return
	} else if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	answers, err := p.service.Answer(r.Context(), requests)
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	p.service.Metrics().Delivered("http", answers, func(int) time.Time { return arrived })
	switch {
	case len(answers) == 1 && answers[0].Error != "":
		reply(w, http.StatusBadRequest, answers[0])
	case len(answers) == 1 && requests[0].Model != serving.AllModels:
		reply(w, http.StatusOK, answers[0])
	default:
		reply(w, http.StatusOK, answers)
	}
}

// readRequests takes the body as one request, or each file of a form as one. "id" and "model" come
// from the query or the form.
func readRequests(r *http.Request) ([]serving.Request, error) {
	query := r.URL.Query()
	id, model := query.Get("id"), cmp.Or(query.Get("model"), r.Header.Get("Model"))
	form, err := r.MultipartReader()
	if errors.Is(err, http.ErrNotMultipart) {
		body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
		_, err := body.ReadFrom(r.Body)
		return []serving.Request{serving.ParseRequest(body.Bytes(), id, model)}, err
	}
	var requests []serving.Request
	for err == nil && len(requests) <= maxUploads {
		part, partErr := form.NextPart()
		if err = partErr; err != nil {
			break
		}
		var content []byte
		switch content, err = io.ReadAll(part); {
		case part.FormName() == "id":
			id = string(content)
		case part.FormName() == "model":
			model = string(content)
		case part.FileName() != "" || part.FormName() == "image":
			requests = append(requests, serving.Request{ID: part.FileName(), Image: content})
		}
	}
	switch {
	case len(requests) > maxUploads:
		return nil, fmt.Errorf("a form may hold %d files at most", maxUploads)
	case err != io.EOF: //nolint:errorlint // A form that is cut off gives a wrapped EOF; only a bare one is its end.
		return nil, fmt.Errorf("reading the form: %w", err)
	case len(requests) == 0:
		return nil, errors.New("the form holds no file; with curl, use -F image=@FILE")
	}
	for i, upload := range requests {
		requests[i] = serving.ParseRequest(upload.Image, cmp.Or(id, upload.ID), model)
	}
	return requests, nil
}
