package data

import (
	"encoding/binary"
	"fmt"
)

// FingerprintBytes is the size of a [Fingerprint] in a model file.
const FingerprintBytes = 4*symmetries + 6

// Pack gives hashes or fingerprints as model files hold them: field by field, little-endian.
func Pack[T Hash | Fingerprint](values []T) []byte {
	packed, _ := binary.Append(nil, binary.LittleEndian, values) // Both types have a fixed size.
	return packed
}

// Unpack is the inverse of [Pack].
func Unpack[T Hash | Fingerprint](packed []byte) ([]T, error) {
	size := binary.Size(*new(T))
	if len(packed)%size != 0 {
		return nil, fmt.Errorf("its %d bytes are not a whole number of %d-byte records", len(packed), size)
	}
	if len(packed) == 0 {
		return nil, nil
	}
	values := make([]T, len(packed)/size)
	_, err := binary.Decode(packed, binary.LittleEndian, values)
	return values, err
}
