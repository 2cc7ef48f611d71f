// Package littleendian reads and writes float32 values as model files hold them. Where that is how
// memory holds them too, it converts nothing, which encoding/binary would do value by value.
package littleendian

import (
	"encoding/binary"
	"io"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Bytes encodes values. The result may be their own memory, so it must not be changed.
func Bytes(values []float32) []byte {
	if cpu.IsBigEndian {
		encoded, _ := binary.Append(nil, binary.LittleEndian, values) // It fails only for other types.
		return encoded
	}
	return memoryOf(values)
}

// Read fills values from r.
func Read(r io.Reader, values []float32) error {
	if cpu.IsBigEndian {
		return binary.Read(r, binary.LittleEndian, values)
	}
	_, err := io.ReadFull(r, memoryOf(values))
	return err
}

func memoryOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}
