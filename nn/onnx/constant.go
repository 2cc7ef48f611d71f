package onnx

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/cnn/cnn/internal/limit"
)

// constant is a tensor that does not depend on the image: weights, or a piece of shape arithmetic.
// It is never changed once made.
type constant struct {
	dims    []int
	integer bool // The values are in ints; booleans are 0 and 1.
	floats  []float32
	ints    []int64
}

func intsConstant(values []int) *constant {
	return &constant{dims: []int{len(values)}, integer: true, ints: convert[int64](values)}
}

func (k *constant) len() int { return len(k.floats) + len(k.ints) }

func (k *constant) asFloats() []float32 {
	if k.integer {
		return convert[float32](k.ints)
	}
	return k.floats
}

func (k *constant) asInts() []int64 {
	if k.integer {
		return k.ints
	}
	return convert[int64](k.floats)
}

func (k *constant) reshaped(dims []int) *constant {
	same := *k
	same.dims = dims
	return &same
}

type number interface {
	int | int32 | int64 | uint8 | float32 | float64
}

func convert[To, From number](values []From) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return converted
}

// product multiplies sizes. Where one is negative or the result is absurd, it gives a number that
// passes no limit.
func product(dims []int) int {
	const absurd = math.MaxInt >> 11
	size := 1.0
	for _, dim := range dims {
		if size *= float64(max(dim, 1)); dim < 0 || size > absurd {
			return absurd
		}
	}
	if slices.Contains(dims, 0) {
		return 0
	}
	return int(size)
}

// clamped narrows a file's integers, so that sums and products of two cannot overflow. Exporters
// write larger ones only to mean "to the end".
func clamped(values []int64) []int {
	narrow := make([]int, len(values))
	for i, value := range values {
		narrow[i] = int(min(max(value, -math.MaxInt32), math.MaxInt32))
	}
	return narrow
}

// loader decodes a file's tensors.
type loader struct {
	folder string // where external data lies; "" if the model is not a file
	loaded int    // values so far
}

func (l *loader) load(t *tensorProto) (*constant, error) {
	k := &constant{dims: clamped(t.Dims), integer: t.Type != float32Type && t.Type != float64Type}
	size := product(k.dims)
	if l.loaded += size; len(k.dims) > limit.ONNXRank || l.loaded > limit.Parameters {
		return nil, fmt.Errorf("its shape, %v, is over the limit of %d axes, or of %d values in a model", k.dims, limit.ONNXRank, limit.Parameters)
	}
	var err error
	switch t.Type {
	case float32Type:
		k.floats, err = values[float32, float32](l, t, t.Floats, size)
	case float64Type:
		k.floats, err = values[float32, float64](l, t, t.Doubles, size)
	case int32Type:
		k.ints, err = values[int64, int32](l, t, t.Int32s, size)
	case int64Type:
		k.ints, err = values[int64, int64](l, t, t.Int64s, size)
	case boolType:
		k.ints, err = values[int64, uint8](l, t, convert[uint8](t.Int32s), size)
	default:
		err = unsupportedType(t.Type)
	}
	return k, err
}

func unsupportedType(code int32) error {
	names := map[int32]string{2: "uint8", 3: "int8", 6: "int32", 7: "int64", 8: "string", 10: "float16", 16: "bfloat16"}
	name, known := names[code]
	if !known {
		name = "number " + strconv.Itoa(int(code))
	}
	return fmt.Errorf("the type %s is not supported here; export the model in float32", name)
}

// values reads a tensor from whichever of the three places holds it: a list, bytes or another file.
func values[To, Stored number](l *loader, t *tensorProto, listed []Stored, size int) ([]To, error) {
	raw, bytes := t.Raw, size*binary.Size(Stored(0))
	if len(t.External) > 0 {
		var err error
		if raw, err = l.external(t.External, bytes); err != nil {
			return nil, err
		}
	}
	if len(raw) == bytes {
		listed = make([]Stored, size)
		if _, err := binary.Decode(raw, binary.LittleEndian, listed); err != nil {
			return nil, err
		}
	}
	if len(listed) != size {
		return nil, fmt.Errorf("it does not hold the %d values of its shape, %v", size, t.Dims)
	}
	if same, ok := any(listed).([]To); ok {
		return same, nil
	}
	return convert[To](listed), nil
}

// external reads a tensor's bytes from a file in the model's folder or below it.
func (l *loader) external(entries []*entryProto, bytes int) ([]byte, error) {
	location := lookup(entries, "location")
	if l.folder == "" {
		return nil, fmt.Errorf("its values are in another file, %q; import the model by its path", location)
	}
	offset, err := strconv.ParseInt("0"+lookup(entries, "offset"), 10, 64)
	if length := lookup(entries, "length"); err != nil || length != "" && length != strconv.Itoa(bytes) {
		return nil, fmt.Errorf("its offset and length in %q do not suit its shape", location)
	}
	root, err := os.OpenRoot(l.folder) // A root refuses "..", absolute paths and links that lead out.
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	path := filepath.FromSlash(location)
	info, err := root.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("its values are in %q, which must lie in the model's folder: %w", location, err)
	}
	if !info.Mode().IsRegular() || offset > info.Size()-int64(bytes) {
		return nil, fmt.Errorf("%q is cut short, or belongs to another model", location)
	}
	file, err := root.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	raw := make([]byte, bytes)
	_, err = io.ReadFull(io.NewSectionReader(file, offset, int64(bytes)), raw)
	return raw, err
}

// rearranged makes a tensor of the given shape, each of whose values is the one of k that source
// names by its offset.
func (k *constant) rearranged(dims []int, source func(index []int) int) *constant {
	out := &constant{dims: dims, integer: k.integer}
	index := make([]int, len(dims))
	for range product(dims) {
		if k.integer {
			out.ints = append(out.ints, k.ints[source(index)])
		} else {
			out.floats = append(out.floats, k.floats[source(index)])
		}
		for axis := len(dims) - 1; axis >= 0; axis-- {
			if index[axis]++; index[axis] < dims[axis] {
				break
			}
			index[axis] = 0
		}
	}
	return out
}

// strided is rearranged for sources that move by a fixed step along each axis.
func (k *constant) strided(dims []int, first int, steps []int) *constant {
	return k.rearranged(dims, func(index []int) int {
		offset := first
		for axis, i := range index {
			offset += i * steps[axis]
		}
		return offset
	})
}

func (k *constant) strides() []int {
	strides := make([]int, len(k.dims))
	for axis := range strides {
		strides[axis] = product(k.dims[axis+1:])
	}
	return strides
}

func (k *constant) transposed(order ...int) *constant {
	return k.strided(pick(k.dims, order), 0, pick(k.strides(), order))
}

// stretchedTo broadcasts k to a shape that broadcast has allowed.
func (k *constant) stretchedTo(dims []int) *constant {
	steps := make([]int, len(dims))
	for axis, stride := range k.strides() {
		if k.dims[axis] != 1 {
			steps[len(dims)-len(k.dims)+axis] = stride
		}
	}
	return k.strided(dims, 0, steps)
}

// broadcast gives the shape of an element-wise result, by NumPy's rule.
func broadcast(a, b []int) ([]int, error) {
	if len(a) < len(b) {
		a, b = b, a
	}
	dims := slices.Clone(a)
	for i, size := range b {
		switch axis := len(a) - len(b) + i; {
		case dims[axis] == 1:
			dims[axis] = size
		case size != 1 && size != dims[axis]:
			return nil, fmt.Errorf("shapes %v and %v do not go together", a, b)
		}
	}
	return dims, nil
}

// pick lists the values at the given indices.
func pick[T any](values []T, indices []int) []T {
	picked := make([]T, len(indices))
	for i, index := range indices {
		picked[i] = values[index]
	}
	return picked
}
