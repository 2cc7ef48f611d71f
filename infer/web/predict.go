package web

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"time"

	"github.com/cnn/cnn/infer/serving"
)

const maxUploads = 1000

type predictor struct{ service *serving.Service }

// ServeHTTP replies with one answer, or with a list if there are several files or all models are asked.
func (p predictor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	requests, err := readRequests(r)
	if err != nil {
		refuseBody(w, err)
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
	if err != nil {
		return nil, fmt.Errorf("reading the form: %w", err)
	}
	return readForm(form, id, model)
}

func readForm(form *multipart.Reader, id, model string) ([]serving.Request, error) {
	var requests []serving.Request
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // A form that is cut off gives a wrapped EOF; only a bare one is its end.
			break
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(part)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("reading the form: %w", err)
		case part.FormName() == "id":
			id = string(content)
		case part.FormName() == "model":
			model = string(content)
		case part.FileName() != "" || part.FormName() == "image":
			requests = append(requests, serving.Request{ID: part.FileName(), Image: content})
		}
		if len(requests) > maxUploads {
			return nil, fmt.Errorf("a form may hold %d files at most", maxUploads)
		}
	}
	if len(requests) == 0 {
		return nil, errors.New("the form holds no file; with curl, use -F image=@FILE")
	}
	for i, upload := range requests {
		requests[i] = serving.ParseRequest(upload.Image, cmp.Or(id, upload.ID), model)
	}
	return requests, nil
}
