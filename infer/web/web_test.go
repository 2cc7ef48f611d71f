package web

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/servetest"
)

var check = servetest.Check

const markup = `<img src=x onerror="document.title='run'">`

func newHandler(t *testing.T, config Config) http.Handler {
	service := serving.New(serving.Config{})
	check(t, service.Set(t.Context(), "pets", servetest.Model(t, 1, "cat", "dog", markup)))
	check(t, service.Set(t.Context(), "birds", servetest.Model(t, 2, "owl", "emu")))
	return Handler(service, config)
}

type call struct {
	method, url string
	body        []byte
	headers     map[string]string
}

// expect makes the call, and checks its status and that its body has each text.
func (c call) expect(t *testing.T, handler http.Handler, status int, texts ...string) *httptest.ResponseRecorder {
	t.Helper()
	request := httptest.NewRequestWithContext(t.Context(), c.method, c.url, io.MultiReader(bytes.NewReader(c.body)))
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	if response.Code != status {
		t.Errorf("%s %s: status %d, want %d: %.300s", c.method, c.url, response.Code, status, response.Body)
	}
	for _, text := range texts {
		if !strings.Contains(response.Body.String(), text) {
			t.Errorf("%s %s lacks %q: %.300s", c.method, c.url, text, response.Body)
		}
	}
	return response
}

func get(path string) call { return call{method: "GET", url: "http://127.0.0.1:8080" + path} }

func post(query string, body []byte) call {
	return call{method: "POST", url: "http://localhost/v1/predict" + query, body: body}
}

func upload(t *testing.T, model string, names ...string) call {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, name := range names {
		file, err := form.CreateFormFile("file", name)
		check(t, err)
		_, err = file.Write(servetest.Picture(0))
		check(t, err)
	}
	check(t, form.WriteField("model", model))
	check(t, form.Close())
	c := post("", body.Bytes())
	c.headers = map[string]string{"Content-Type": form.FormDataContentType()}
	return c
}

func TestPredict(t *testing.T) {
	handler, picture := newHandler(t, Config{}), servetest.Picture(0)
	post("?id=a", picture).expect(t, handler, 200, `{"id":"a","model":"pets"`, `"confidence":`, `"top":[`, `"time":`)
	post("?model=all", picture).expect(t, handler, 200, `[{`, `"pets"`, `"birds"`)
	post("", fmt.Appendf(nil, `{"id":"j","model":"birds","image":%q}`, base64.StdEncoding.EncodeToString(picture))).
		expect(t, handler, 200, `{"id":"j","model":"birds"`)
	upload(t, "birds", "one.png").expect(t, handler, 200, `{"id":"one.png","model":"birds"`)
	upload(t, "", "one.png", "two.png").expect(t, handler, 200, `[{"id":"one.png"`, `{"id":"two.png"`)

	post("", []byte("garbage")).expect(t, handler, 400, `"error":`)
	post("?model=fish", picture).expect(t, handler, 400, "fish", "pets, birds")
	post("", make([]byte, limit.RecordBytes+1)).expect(t, handler, 413, "limit")
	upload(t, "").expect(t, handler, 400, "no file")
	cutOff := upload(t, "", "one.png")
	cutOff.body = cutOff.body[:200]
	cutOff.expect(t, handler, 400, "form")

	get("/metrics").expect(t, handler, 200, `cnn_errors_total{via="http"} 2`, `cnn_latency_seconds_count{via="http"} 9`, `cnn_predictions_total{label=`)
	get("/v1/models").expect(t, handler, 200, `"name":"birds"`, `":3}`)
}

func TestATokenGuardsAllButHealthAndThePage(t *testing.T) {
	handler := newHandler(t, Config{Token: "secret", Ready: func() error { return errors.New("not yet") }})
	get("/healthz").expect(t, handler, 200)
	get("/readyz").expect(t, handler, 503, "not yet")
	get("/").expect(t, handler, 200, "<title>")
	for _, c := range []call{get("/metrics"), get("/v1/models"), post("", servetest.Picture(0))} {
		for authorization, status := range map[string]int{"": 401, "Bearer ": 401, "Bearer secre": 401, "Bearer secret": 200} {
			c.headers = map[string]string{"Authorization": authorization}
			c.expect(t, handler, status)
		}
	}
}

func TestWithNoTokenOnlyLoopbackIsServed(t *testing.T) {
	if _, err := Listen(t.Context(), "0.0.0.0:0", Config{}); !errors.Is(err, ErrNeedsToken) {
		t.Errorf("got %v", err)
	}
	listener, err := Listen(t.Context(), ":0", Config{})
	check(t, err)
	check(t, listener.Close())
	if !strings.HasPrefix(listener.Addr().String(), "127.0.0.1:") {
		t.Errorf("listened on %s", listener.Addr())
	}
	handler := newHandler(t, Config{}) // These calls go straight to the handler, over no network.
	call{method: "GET", url: "http://other.example/v1/models"}.expect(t, handler, 403)
	crossSite := post("", servetest.Picture(0))
	crossSite.headers = map[string]string{"Sec-Fetch-Site": "cross-site"}
	crossSite.expect(t, handler, 403)
}
