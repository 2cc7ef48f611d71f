// What a file says before its first scan: the frame (T.81, B.2.2), its colour space and its metadata.

package jpeg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

const mostComponents = 4

// Header describes a picture.
type Header struct {
	Width, Height int
	Space         Space
	Progressive   bool
	EXIF, XMP     []byte // a TIFF file and an XML packet, within the JPEG file; or nil

	arithmetic bool
	count      int // of components
	components [mostComponents]component
	finest     sampling // the largest factors of any component
	scans      []byte   // the file from its first coded byte on
}

type component struct {
	sampling
	id, quantisation uint8
}

// sampling is the size in blocks that a component has in each minimum coded unit (MCU).
type sampling struct{ across, down int }

// ReadHeader reads up to the first scan. It allocates nothing.
func ReadHeader(file []byte) (h Header, err error) {
	rest, isJPEG := bytes.CutPrefix(file, []byte{0xff, startOfImage})
	if !isJPEG {
		return h, errors.New("it does not begin as a JPEG file does")
	}
	jfif, transform := false, -1
	for err == nil {
		var marker byte
		var payload []byte
		switch marker, payload, rest, err = nextSegment(rest); {
		case marker == startOfScan && h.count > 0:
			h.Space, h.scans = h.space(jfif, transform), rest
			return h, nil
		case marker == startOfScan || marker == endOfImage:
			err = errors.New("it holds no picture")
		case marker >= baselineFrame && marker <= lastFrame && marker != huffmanTables && marker != arithmeticConditioning:
			err = h.readFrame(marker, payload)
		case marker == jfifSegment:
			jfif = jfif || bytes.HasPrefix(payload, []byte("JFIF\x00"))
		case marker == adobeSegment && len(payload) >= 12 && bytes.HasPrefix(payload, []byte("Adobe")):
			transform = int(payload[11])
		case marker == metadataSegment:
			keepFirst(&h.EXIF, payload, "Exif\x00\x00")
			keepFirst(&h.XMP, payload, "http://ns.adobe.com/xap/1.0/\x00")
		}
	}
	return h, err
}

func keepFirst(kept *[]byte, payload []byte, prefix string) {
	if content, ok := bytes.CutPrefix(payload, []byte(prefix)); ok && *kept == nil {
		*kept = content
	}
}

func (h *Header) readFrame(marker byte, payload []byte) error {
	h.Progressive = marker == progressiveFrame || marker == progressiveArithmeticFrame
	h.arithmetic = marker == arithmeticFrame || marker == progressiveArithmeticFrame
	switch {
	case marker > extendedFrame && !h.Progressive && !h.arithmetic:
		return errors.New("lossless and hierarchical JPEG are not read; convert it to PNG or TIFF")
	case h.count > 0 || len(payload) < 6 || len(payload) != 6+3*int(payload[5]):
		return malformed("frame header")
	case payload[0] != 8:
		return fmt.Errorf("JPEG samples of %d bits are not read; convert it to PNG or TIFF", payload[0])
	case payload[5] != 1 && payload[5] != 3 && payload[5] != 4:
		return fmt.Errorf("it has %d components, where a picture has 1, 3 or 4", payload[5])
	}
	h.Height, h.Width = int(binary.BigEndian.Uint16(payload[1:])), int(binary.BigEndian.Uint16(payload[3:]))
	if h.Width == 0 || h.Height == 0 {
		return errors.New("its frame header gives no size")
	}
	h.count = int(payload[5])
	for i := range h.count {
		entry := payload[6+3*i:]
		c := component{sampling{int(entry[1] >> 4), int(entry[1] & 15)}, entry[0], entry[2]}
		if min(c.across, c.down) < 1 || max(c.across, c.down) > 4 || c.quantisation >= tablesOfAKind {
			return malformed("frame header")
		}
		if h.count == 1 {
			c.sampling = sampling{1, 1} // The factors are only ratios.
		}
		h.components[i], h.finest = c, sampling{max(h.finest.across, c.across), max(h.finest.down, c.down)}
	}
	return nil
}

// space follows libjpeg, since the standard names no colours. The transform is Adobe's, or -1.
func (h *Header) space(jfif bool, transform int) Space {
	namedRGB := [3]uint8{h.components[0].id, h.components[1].id, h.components[2].id} == [3]uint8{'R', 'G', 'B'}
	switch {
	case h.count == 1:
		return Grey
	case h.count == 4 && transform > 0:
		return YCCK
	case h.count == 4:
		return CMYK
	case !jfif && (transform == 0 || transform < 0 && namedRGB):
		return RGB
	}
	return YCbCr
}

// mcus gives the picture's size in interleaved MCUs.
func (h *Header) mcus() (across, down int) {
	return divideUp(h.Width, 8*h.finest.across), divideUp(h.Height, 8*h.finest.down)
}
