package littleendian

import (
	"bytes"
	"slices"
	"strings"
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
	if len(Bytes[float32](nil)) != 0 || Read[float32](bytes.NewReader(nil), nil) != nil {
		t.Error("no values should take no bytes")
	}
}

func TestValuesAreWholeRecords(t *testing.T) {
	records, file := [][3]uint16{{1, 2, 0x403}}, []byte{1, 0, 2, 0, 3, 4}
	if got, err := Values[[3]uint16](file); err != nil || !slices.Equal(got, records) || !bytes.Equal(Bytes(records), file) {
		t.Errorf("read %v and %v, and wrote %x", got, err, Bytes(records))
	}
	if _, err := Values[[3]uint16](file[1:]); err == nil || !strings.Contains(err.Error(), "6-byte") {
		t.Errorf("a cut-off record gave %v", err)
	}
}
