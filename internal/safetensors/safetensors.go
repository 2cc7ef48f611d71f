// Package safetensors streams float32 and int8 tensors to and from the safetensors format: the length of a
// JSON header in eight little-endian bytes, the header, then the values with no gaps.
package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/littleendian"
)

// Tensor is a shape and its values in row-major order.
type Tensor struct {
	Dims []int
	Data []float32
	Int8 bool // The values are whole numbers from -128 to 127, and take a byte each in the file.
}

type entry struct {
	Type    string   `json:"dtype"`
	Dims    []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// widths are the bytes that a value of each known type takes.
var widths = map[string]int{"F32": 4, "I8": 1, "I64": 8}

const (
	metadataKey = "__metadata__"
	chunkValues = 1 << 14
	// mostValues allows for an optimiser that keeps two values for each parameter.
	mostValues = 2 * limit.Parameters
)

// Write stores the tensors in the order of their names.
func Write(w io.Writer, tensors map[string]Tensor) error {
	names := slices.Sorted(maps.Keys(tensors))
	entries := map[string]any{metadataKey: map[string]string{"format": "pt"}}
	var end int64
	for _, name := range names {
		start, dtype := end, "F32"
		if tensors[name].Int8 {
			dtype = "I8"
		}
		end += int64(widths[dtype]) * int64(len(tensors[name].Data))
		entries[name] = entry{dtype, tensors[name].Dims, [2]int64{start, end}}
	}
	header, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	header = append(header, bytes.Repeat([]byte{' '}, -len(header)&7)...) // Aligns the values.
	if _, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)); err != nil {
		return err
	}
	buffer := make([]byte, chunkValues)
	for _, name := range names {
		for chunk := range slices.Chunk(tensors[name].Data, chunkValues) {
			if _, err := w.Write(encode(buffer, chunk, tensors[name].Int8)); err != nil {
				return err
			}
		}
	}
	return nil
}

func encode(buffer []byte, values []float32, asInt8 bool) []byte {
	if !asInt8 {
		return littleendian.Bytes(values)
	}
	for i, value := range values {
		buffer[i] = byte(int8(value))
	}
	return buffer[:len(values)]
}

func decode(r io.Reader, buffer []byte, values []float32, asInt8 bool) error {
	if !asInt8 {
		return littleendian.Read(r, values)
	}
	_, err := io.ReadFull(r, buffer[:len(values)])
	for i := range values {
		values[i] = float32(int8(buffer[i]))
	}
	return err
}

// Read reads a file of the given size to its end. It checks the whole header against that size
// before it allocates any tensor, and passes over int64 tensors, which are PyTorch's step counters.
func Read(r io.Reader, size int64) (map[string]Tensor, error) {
	entries, dataBytes, err := readHeader(r, size)
	if err != nil {
		return nil, err
	}
	names := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		x, y := entries[a].Offsets, entries[b].Offsets
		return cmp.Or(slices.Compare(x[:], y[:]), cmp.Compare(a, b))
	})
	var end, total int64
	for _, name := range names {
		if err := entries[name].check(end, dataBytes); err != nil {
			return nil, fmt.Errorf("tensor %q %w", name, err)
		}
		end, total = entries[name].Offsets[1], total+entries[name].values()
	}
	if total > mostValues {
		return nil, fmt.Errorf("it has %d values, over the limit of %d", total, mostValues)
	}
	if end != dataBytes {
		return nil, fmt.Errorf("%d bytes at its end belong to no tensor", dataBytes-end)
	}

	tensors := make(map[string]Tensor, len(names))
	buffer := make([]byte, chunkValues)
	for _, name := range names {
		if e := entries[name]; e.Type == "I64" {
			_, err = io.CopyN(io.Discard, r, e.Offsets[1]-e.Offsets[0])
		} else {
			tensors[name], err = e.read(r, buffer)
		}
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", name, err)
		}
	}
	_, err = io.Copy(io.Discard, r) // A zip reports its checksum only to a reader that reaches the end.
	return tensors, err
}

func readHeader(r io.Reader, size int64) (entries map[string]entry, dataBytes int64, err error) {
	var length uint64
	if err := binary.Read(r, binary.LittleEndian, &length); err != nil {
		return nil, 0, fmt.Errorf("its header is cut off: %w", err)
	}
	if length > limit.DescriptionBytes || int64(length) > size-8 {
		return nil, 0, errors.New("it is cut off, or not a safetensors file")
	}
	header := make([]byte, length)
	if _, err := io.ReadFull(r, header); err != nil {
		return nil, 0, fmt.Errorf("its header is cut off: %w", err)
	}
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(header, &raw); err != nil {
		return nil, 0, fmt.Errorf("its header is damaged: %w", err)
	}
	delete(raw, metadataKey)
	entries = make(map[string]entry, len(raw))
	for name, text := range raw {
		var e entry
		if err := json.Unmarshal(text, &e); err != nil {
			return nil, 0, fmt.Errorf("tensor %q is damaged: %w", name, err)
		}
		entries[name] = e
	}
	return entries, size - 8 - int64(length), nil
}

func (e entry) read(r io.Reader, buffer []byte) (Tensor, error) {
	t := Tensor{Dims: e.Dims, Data: make([]float32, e.values()), Int8: e.Type == "I8"}
	for chunk := range slices.Chunk(t.Data, chunkValues) {
		if err := decode(r, buffer, chunk, t.Int8); err != nil {
			return Tensor{}, err
		}
	}
	return t, nil
}

func (e entry) values() int64 { return (e.Offsets[1] - e.Offsets[0]) / int64(widths[e.Type]) }

// check makes sure that the tensor starts at start, ends by end, and is as long as its shape says.
func (e entry) check(start, end int64) error {
	length := float64(widths[e.Type])
	if length == 0 {
		return fmt.Errorf("holds %q values; only F32 and I8 are read", e.Type)
	}
	for _, dim := range e.Dims {
		if dim < 1 {
			return fmt.Errorf("has the empty shape %v", e.Dims)
		}
		length *= float64(dim)
	}
	switch {
	case e.Offsets[1] > end:
		return errors.New("is cut off")
	case e.Offsets[0] != start || e.Offsets[1] < start || float64(e.Offsets[1]-start) != length:
		return fmt.Errorf("has offsets %v, which do not fit its shape %v and its neighbours", e.Offsets, e.Dims)
	}
	return nil
}
