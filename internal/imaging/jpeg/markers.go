// Finding markers and the segments that they begin (T.81, B.1).

package jpeg

import (
	"bytes"
	"encoding/binary"
	"io"
)

const (
	baselineFrame              = 0xc0
	extendedFrame              = 0xc1
	progressiveFrame           = 0xc2
	huffmanTables              = 0xc4
	arithmeticFrame            = 0xc9
	progressiveArithmeticFrame = 0xca
	arithmeticConditioning     = 0xcc
	lastFrame                  = 0xcf
	firstRestart               = 0xd0 // of eight
	startOfImage               = 0xd8
	endOfImage                 = 0xd9
	startOfScan                = 0xda
	quantisationTables         = 0xdb
	restartInterval            = 0xdd
	jfifSegment                = 0xe0
	metadataSegment            = 0xe1
	adobeSegment               = 0xee
)

// nextMarker passes over coded data, fill bytes and stray ones. At the end of the file the marker is 0.
func nextMarker(data []byte) (marker byte, rest []byte) {
	for {
		i := bytes.IndexByte(data, 0xff)
		if i < 0 || i+1 == len(data) {
			return 0, nil
		}
		if data = data[i+1:]; data[0] != 0 && data[0] != 0xff {
			return data[0], data[1:]
		}
	}
}

// nextSegment gives the next marker that has a payload, or the end of the image.
func nextSegment(data []byte) (marker byte, payload, rest []byte, err error) {
	for marker, rest = nextMarker(data); marker != 0 && (marker < baselineFrame || marker >= firstRestart && marker <= startOfImage); {
		marker, rest = nextMarker(rest)
	}
	if marker == endOfImage {
		return marker, nil, rest, nil
	}
	if len(rest) < 2 || int(binary.BigEndian.Uint16(rest)) > len(rest) {
		return 0, nil, nil, io.ErrUnexpectedEOF
	}
	end := max(int(binary.BigEndian.Uint16(rest)), 2)
	return marker, rest[2:end], rest[end:], nil
}

// hasEndMarker looks from the back, where it usually is.
func hasEndMarker(scans []byte) bool { return bytes.LastIndex(scans, []byte{0xff, endOfImage}) >= 0 }
