package safetensors

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"strings"
	"testing"
)

func file(header string, dataBytes int) []byte {
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), make([]byte, dataBytes)...)
}

func read(content []byte) (map[string]Tensor, error) {
	return Read(bytes.NewReader(content), int64(len(content)))
}

func TestRoundTrip(t *testing.T) {
	long := make([]float32, 2*chunkValues+3)
	for i := range long {
		long[i] = float32(i)
	}
	want := map[string]Tensor{
		"a": {[]int{len(long)}, long, false}, "b": {[]int{3}, []float32{-128, 0, 127}, true}, "c": {[]int{2, 1}, []float32{-1.5, 3}, false},
	}
	var buffer bytes.Buffer
	if err := Write(&buffer, want); err != nil {
		t.Fatal(err)
	}
	if got, err := read(buffer.Bytes()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the tensors changed (%v)", err)
	}
}

func TestStepCountersArePassedOver(t *testing.T) {
	got, err := read(file(`{"n":{"dtype":"I64","shape":[],"data_offsets":[0,8]},"w":{"dtype":"F32","shape":[1],"data_offsets":[8,12]}}`, 12))
	if err != nil || len(got) != 1 || len(got["w"].Data) != 1 {
		t.Errorf("got %v, %v", got, err)
	}
}

var badFiles = []struct {
	content []byte
	want    string
}{
	{[]byte{1, 2}, "cut off"},
	{bytes.Repeat([]byte{0xff}, 16), "not a safetensors file"},
	{file(`[]`, 0), "damaged"},
	{file(`{"w":{"dtype":"F16","shape":[2],"data_offsets":[0,4]}}`, 4), "F16"},
	{file(`{"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}`, 4), "cut off"},
	{file(`{"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}`, 8), "no tensor"},
	{file(`{"w":{"dtype":"F32","shape":[-1,-1],"data_offsets":[0,4]}}`, 4), "empty shape"},
	{file(`{"w":{"dtype":"F32","shape":[1],"data_offsets":[-4,0]}}`, 0), "offsets"},
	{file(`{"w":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}}`, 0), "offsets"},
	{file(`{"a":{"dtype":"F32","shape":[1],"data_offsets":[0,4]},"b":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}`, 4), "offsets"},
}

func TestBadFilesAreRefused(t *testing.T) {
	for _, bad := range badFiles {
		if _, err := read(bad.content); err == nil || !strings.Contains(err.Error(), bad.want) {
			t.Errorf("%q: got %v, want %q", bad.content, err, bad.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, bad := range badFiles {
		f.Add(bad.content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		tensors, _ := read(content)
		for name, tensor := range tensors {
			size := 1
			for _, dim := range tensor.Dims {
				size *= dim
			}
			if size != len(tensor.Data) || size > len(content) {
				t.Errorf("%q has shape %v and %d values", name, tensor.Dims, len(tensor.Data))
			}
		}
	})
}
