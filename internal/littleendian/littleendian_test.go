package littleendian

import (
	"bytes"
	"slices"
	"testing"
)

func TestBothWays(t *testing.T) {
	values, file := []float32{1, -2.5}, []byte{0, 0, 0x80, 0x3f, 0, 0, 0x20, 0xc0}
	if got := Bytes(values); !bytes.Equal(got, file) {
		t.Errorf("wrote %x, want %x", got, file)
	}
	got := make([]float32, len(values))
	if err := Read(bytes.NewReader(file), got); err != nil || !slices.Equal(got, values) {
		t.Errorf("read %v and %v, want %v", got, err, values)
	}
	if Read(bytes.NewReader(file[:7]), got) == nil {
		t.Error("a cut-off file was read")
	}
	if len(Bytes(nil)) != 0 || Read(bytes.NewReader(nil), nil) != nil {
		t.Error("no values should take no bytes")
	}
}
