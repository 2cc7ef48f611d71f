package imaging

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/cnn/cnn/internal/limit"
)

// decodingBudget shares memory among the pictures that are being decoded.
type decodingBudget struct {
	inUse    *semaphore.Weighted
	together int64 // bytes for all; a picture that needs more is decoded alone
	most     int64 // bytes for one
}

func newDecodingBudget(most int64) *decodingBudget {
	together := min(256<<20, most/2)
	return &decodingBudget{semaphore.NewWeighted(together), together, most}
}

// decoding is the whole process's budget.
var decoding = sync.OnceValue(func() *decodingBudget { return newDecodingBudget(limit.DecodeBytes()) })

// reserve waits until so many bytes are free, and then does the work.
func (b *decodingBudget) reserve(need int64, header image.Config, work func() error) error {
	if need > b.most {
		return fmt.Errorf("decoding this picture of %d by %d pixels would take %d MiB of memory, over the limit of %d MiB; "+
			"scale it down, or give the program more memory (GOMEMLIMIT)", header.Width, header.Height, need>>20, b.most>>20)
	}
	share := min(need, b.together)
	if err := b.inUse.Acquire(context.Background(), share); err != nil {
		return err
	}
	defer b.inUse.Release(share)
	if share == b.together {
		defer runtime.GC() // Or the next such picture would be allocated beside this one's garbage.
	}
	return work()
}

// memoryToDecode estimates from a file's header the bytes that are held at once while it is
// decoded, made opaque and resized for target. The figures are those of Go's decoders.
func memoryToDecode(file []byte, format string, header image.Config, target Target) int64 {
	width, height := int64(header.Width), int64(header.Height)
	pixels := width * height
	model := header.ColorModel
	_, paletted := model.(color.Palette)
	if format == "png" && !paletted && bytes.Contains(file, []byte("tRNS")) { // one colour is transparent
		if model = color.NRGBAModel; IsSixteenBit(header.ColorModel) {
			model = color.NRGBA64Model
		}
	}
	decoded, copied := bytesAPixel(model)
	need := (decoded + copied) * pixels
	switch format {
	case "jpeg":
		need = memoryOfJPEG(file, header)
	case "png":
		const interlacing = 28 // its place in the first chunk
		if model == color.RGBAModel {
			need = decoded * pixels // It has no alpha.
		}
		if file[interlacing] != 0 {
			need += decoded * pixels // the seven passes
		}
	case "gif":
		need += pixels // Interlaced rows are sorted into a copy.
	case "webp":
		if need = 2 * pixels; bytes.Contains(file, []byte("VP8L")) || bytes.Contains(file, []byte("ALPH")) {
			need = 14 * pixels // Lossless colour and alpha are unpacked as RGBA, and transformed into a copy.
		}
		need += int64(len(file))
	case "tiff": // A strip or tile is unpacked into a buffer that grows by doubling.
		tags := tiffFile(file)
		strip := width * min(cmp.Or(int64(tags.value(tiffRowsPerStrip)), height), height)
		tile := int64(min(tags.value(tiffTileWidth), limit.ImageSide)) * int64(min(tags.value(tiffTileLength), limit.ImageSide))
		need += 4*decoded*cmp.Or(tile, strip) + int64(len(file))
	case "pnm":
		need += 2 * decoded * pixels // Its buffer grows with the rows.
	}
	// A picture that shrinks little is converted and turned whole. The first pass of any resize keeps one side.
	const wholeCopies, firstPass = 11, 4
	side := int64(max(target.Width, target.Height))
	if area := int64(target.Width) * int64(target.Height); pixels < shortcutRatio*area {
		return need + wholeCopies*pixels
	}
	return need + firstPass*max(width, height)*side
}

// bytesAPixel gives the size of a decoder's pixel, and of the copies that make it 8-bit and opaque.
func bytesAPixel(model color.Model) (decoded, copied int64) {
	if _, paletted := model.(color.Palette); paletted {
		return 1, 3
	}
	switch model {
	case color.GrayModel:
		return 1, 0
	case color.Gray16Model:
		return 2, 4
	case color.RGBA64Model, color.NRGBA64Model:
		return 8, 8
	}
	return 4, 4
}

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
