package web

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOnlyTheTokenShowsWhyKafkaIsNotReady(t *testing.T) {
	for _, c := range []struct{ token, sent string }{{"", ""}, {"right", "right"}, {"right", "wrong"}, {"right", ""}} {
		handler := StatusHandler(Config{Token: c.token, KafkaReady: func() error { return errors.New("cannot read patient-17.jpg") }})
		request, response := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/readyz/kafka", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+c.sent)
		handler.ServeHTTP(response, request)
		if response.Code != http.StatusServiceUnavailable || strings.Contains(response.Body.String(), "patient") != (c.sent == c.token) {
			t.Errorf("%+v gave %d %s", c, response.Code, response.Body)
		}
	}
}
