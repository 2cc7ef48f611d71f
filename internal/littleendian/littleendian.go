// Package littleendian reads and writes numbers, or arrays of them, as model files hold them. Where that
// is how memory holds them too, it converts nothing, which encoding/binary would do value by value.
package littleendian

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Bytes encodes values. The result may be their own memory, so it must not be changed.
func Bytes[T any](values []T) []byte {
	if cpu.IsBigEndian {
		encoded, _ := binary.Append(nil, binary.LittleEndian, values) // It fails only for other types.
		return encoded
	}
	return memoryOf(values)
}

// Read fills values from r.
func Read[T any](r io.Reader, values []T) error {
	if cpu.IsBigEndian {
		return binary.Read(r, binary.LittleEndian, values)
	}
	_, err := io.ReadFull(r, memoryOf(values))
	return err
}

// Values is the inverse of [Bytes]. The result has memory of its own.
func Values[T any](encoded []byte) ([]T, error) {
	size := binary.Size(*new(T))
	if len(encoded)%size != 0 {
		return nil, fmt.Errorf("its %d bytes are not a whole number of %d-byte records", len(encoded), size)
	}
	if len(encoded) == 0 {
		return nil, nil
	}
	values := make([]T, len(encoded)/size)
	return values, Read(bytes.NewReader(encoded), values)
}

func memoryOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}
