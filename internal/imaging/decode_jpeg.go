package imaging

import (
	"cmp"
	"encoding/binary"
	"image"
	"image/color"
	_ "image/jpeg" // It registers the format with package image.
)

var jpegFormat = format{magics: []string{"\xff\xd8"}, newDecoder: func() decoder { return jpegDecoder{} }}

type jpegDecoder struct{ registeredDecoder }

func (jpegDecoder) memory(file []byte, h header, _ Target) int64 { return memoryOfJPEG(file, h.Config) }

// memoryOfJPEG counts a byte for each sample, and four more for its coefficient in a progressive file.
func memoryOfJPEG(file []byte, header image.Config) int64 {
	const largestBlock = 32
	pixels := int64(header.Width+largestBlock) * int64(header.Height+largestBlock)
	components, progressive := frameOfJPEG(file)
	var sum, finest int64 = 0, 1
	for ; len(components) >= 3; components = components[3:] {
		density := int64(components[1]>>4) * int64(components[1]&15)
		sum, finest = sum+density, max(finest, density)
	}
	need := pixels * cmp.Or(sum, 4) / finest
	if progressive {
		need *= 5
	}
	switch header.ColorModel {
	case color.RGBAModel:
		need += 4 * pixels
	case color.CMYKModel:
		need += 8 * pixels
	}
	return need
}

// frameOfJPEG finds the frame header, passing over stray bytes as the decoder does. Each component
// has three bytes, of which the second holds its sampling factors.
func frameOfJPEG(file []byte) (components []byte, progressive bool) {
	const baseline, progressiveFrame, firstRestart, lastRestart = 0xc0, 0xc2, 0xd0, 0xd7
	for rest := file[2:]; len(rest) >= 4; {
		marker := rest[1]
		if rest[0] != 0xff || marker == 0 || marker == 0xff || marker >= firstRestart && marker <= lastRestart {
			rest = rest[1:]
			continue
		}
		end := min(2+int(binary.BigEndian.Uint16(rest[2:])), len(rest))
		if marker >= baseline && marker <= progressiveFrame {
			return rest[min(10, end):end], marker == progressiveFrame
		}
		rest = rest[end:]
	}
	return nil, true
}
