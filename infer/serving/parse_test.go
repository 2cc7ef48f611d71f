package serving

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/limit"
)

func TestEveryConventionGivesTheRawImage(t *testing.T) {
	raw, err := os.ReadFile("../../testdata/records/raw.bin")
	check(t, err)
	files, _ := filepath.Glob("../../testdata/records/*.bin")
	if len(files) < 8 {
		t.Fatalf("found only %v", files)
	}
	for _, file := range files {
		body, err := os.ReadFile(file)
		check(t, err)
		if r := ParseRequest(body, "k", ""); r.Err != nil || r.ID != "k" || !bytes.Equal(r.Image, raw) {
			t.Errorf("%s gave id %q and %d bytes: %v", file, r.ID, len(r.Image), r.Err)
		}
	}
}

func TestParse(t *testing.T) {
	const image, encoded = "thirteen byte", "dGhpcnRlZW4gYnl0ZQ=="
	envelope := func(fields, payload string) string {
		return `{"schema":{"type":"struct","fields":[` + fields + `]},"payload":` + payload + `}`
	}
	const photo, thumb = `{"type":"bytes","field":"photo"}`, `{"type":"bytes","field":"thumb"}`
	const price = `{"type":"bytes","field":"price","name":"org.apache.kafka.connect.data.Decimal"}`
	manyFields := strings.Repeat(`"a":0,`, limit.RecordValues)
	for _, c := range []struct {
		parser           Parser
		body             string
		id, key, failure string
	}{
		{body: "@\r\n"},
		{body: "\ufeff" + encoded[:16] + "\r\n" + encoded[16:18]},
		{body: `"@"`},
		{body: "data:image/png;base64,@"},
		{body: `{"ID":17,"Image":"@"}`, id: "17"},
		{body: `{"id":null,"image":[116,104,105,114,116,101,101,110,32,98,121,116,101]}`},
		{body: `{"schema":"v1","payload":"other","image":"@"}`},
		{body: `{"schema":{"type":"bytes"},"payload":"@"}`},
		{body: envelope(price+`,{"type":"struct","field":"after","fields":[`+photo+`]}`, `{"id":"a","after":{"photo":"@"}}`), id: "a"},
		{body: envelope(photo+","+thumb, `{"photo":null,"thumb":"@"}`), failure: "several fields of bytes (photo, thumb)"},
		{parser: Parser{ImageField: "photo"}, body: envelope(photo+","+thumb, `{"photo":"@","thumb":"AA=="}`)},
		{parser: Parser{ImageField: "a.b"}, body: `{"a":{"b":"@"},"image":"AA=="}`},
		{parser: Parser{ImageField: "a.b"}, body: `{"a":3,"image":"@"}`, failure: `no image in "a.b"`},
		{body: `{"key":"a.jpg"}`, failure: "images-from"},
		{parser: Parser{Keys: true}, body: `{"key":"a.jpg","image":null}`, id: "a.jpg", key: "a.jpg"},
		{parser: Parser{Keys: true}, body: `{"key":"a.jpg","image":"@"}`},
		{parser: Parser{Keys: true, KeyField: "path"}, body: envelope(thumb, `{"id":1,"path":"b","thumb":"@"}`), id: "1", key: "b"},
		{body: `{"id":"a","image":"http://example.invalid/a.jpg"}`, id: "a", failure: "not base64"},
		{body: `{` + manyFields + `"image":"@"}`, failure: "limit of 100000 fields"},
		{body: envelope(photo, `{`+manyFields+`"photo":"@"}`), failure: "limit of 100000 fields"},
		{body: `{"unread":{` + manyFields + `"b":0},"image":"@"}`},
		{body: envelope(strings.Repeat("{},", limit.ConnectSchemaBytes)+photo, `{"photo":"@"}`), failure: `no image in "image"`},
		{body: `{"image":{}}`, failure: "holds no image"},
		{body: `{"image":"@"`, failure: "the JSON is not"},
	} {
		r := c.parser.Parse([]byte(strings.ReplaceAll(c.body, "@", encoded)), "", "")
		if r.ID != c.id || r.Key != c.key || (r.Err != nil) != (c.failure != "") ||
			r.Err != nil && !strings.Contains(r.Err.Error(), c.failure) || r.Err == nil && c.key == "" && string(r.Image) != image {
			t.Errorf("%.300s gave id %q, key %q, image %q: %v", c.body, r.ID, r.Key, r.Image, r.Err)
		}
	}
}

func TestImageFilesThatLookLikeOtherFormsPassUnchanged(t *testing.T) {
	for _, file := range []string{"P2\n2\n2\n255\n10\n20\n30\n40\n", "\x00\x00\x00\x18ftypheic\x00\x00\x00\x00", "RIFFabc\x00WEBPVP8X\x00"} {
		if r := ParseRequest([]byte(file), "", ""); r.Err != nil || string(r.Image) != file {
			t.Errorf("%q became %q: %v", file, r.Image, r.Err)
		}
	}
}
