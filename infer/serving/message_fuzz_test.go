package serving

import (
	"encoding/json"
	"testing"

	"github.com/cnn/cnn/internal/limit"
)

// FuzzParseRequest checks that whatever arrives can be answered in JSON, under its own id.
func FuzzParseRequest(f *testing.F) {
	for _, body := range []string{`{"id":"a\n","model":"all","image":"UDU="}`, "\ufeff {\"id\":17,\"image\":[1]}", `{"id":{"a":null}`, "P5 1 1 255 a"} {
		f.Add([]byte(body), "key")
	}
	f.Add([]byte("\x00\x00\x00\x00\x01"+`{"schema":{"fields":[{"type":"bytes","field":"a"}]},"payload":{"a":"data:;base64,UDU"}}`), "")
	f.Fuzz(func(t *testing.T, body []byte, key string) {
		request := ParseRequest(body, key, "")
		if len(request.ID) > limit.IDBytes || request.Err == nil && len(request.Image) == 0 && len(body) > 0 {
			t.Fatalf("accepted %+v", request)
		}
		answer := Answer{ID: request.ID, Model: request.Model}
		if request.Err != nil {
			answer.Error = request.Err.Error()
		}
		var read Answer
		if err := json.Unmarshal(answer.AppendJSON(nil), &read); err != nil || read.ID != string([]rune(request.ID)) {
			t.Fatalf("the id %q came back as %q: %v", request.ID, read.ID, err)
		}
	})
}
