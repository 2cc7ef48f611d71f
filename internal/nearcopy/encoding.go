package nearcopy

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/cnn/cnn/internal/classname"
)

// EncodedBytes is the size of a [Fingerprint] in a model file.
const EncodedBytes = 4*symmetries + 6

// ClassTag hashes the name of a class for a [Fingerprint].
func ClassTag(class string) uint16 { return uint16(xxhash.Sum64String(classname.Key(class))) }

// Encode gives the fingerprint as model files hold it: field by field, little-endian.
func (f *Fingerprint) Encode() (encoded [EncodedBytes]byte) {
	_, _ = binary.Encode(encoded[:], binary.LittleEndian, f) // It fails only for want of room.
	return encoded
}

// Decode is the inverse of [Fingerprint.Encode].
func Decode(encoded [EncodedBytes]byte) (f Fingerprint) {
	_, _ = binary.Decode(encoded[:], binary.LittleEndian, &f) // Any bytes are valid.
	return f
}
