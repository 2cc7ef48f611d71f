package bom

import (
	"io"
	"strings"
	"testing"
)

func TestMarkedTextBecomesPlainUTF8(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "é": "é", "\ufeff": "", "\ufeffé\ufeff": "é\ufeff",
		"\xff\xfea\x00\xe9\x00": "aé", "\xfe\xff\x00a\x00\xe9": "aé", "\xff\xfea": "\ufffd",
		"caf\xe9": "caf\xe9", "\ufeffcaf\xe9": "caf\xe9", // for the caller to refuse
	} {
		streamed, err := io.ReadAll(Reader(strings.NewReader(text)))
		if got := Decode([]byte(text)); string(got) != want || string(streamed) != want || err != nil {
			t.Errorf("%q gave %q, and as a stream %q and %v; want %q", text, got, streamed, err, want)
		}
	}
}

func TestAnImageIsNotCopied(t *testing.T) {
	jpeg := []byte{0xff, 0xd8, 0xff}
	if got := Decode(jpeg); &got[0] != &jpeg[0] {
		t.Error("it was copied")
	}
}
