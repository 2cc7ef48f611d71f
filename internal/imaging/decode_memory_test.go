package imaging

import (
	"bytes"
	"encoding/binary"
	"image"
	"os"
	"path/filepath"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

// withFrame rewrites a JPEG's frame header: its kind, its size and its luma's sampling factors.
func withFrame(marker byte, width, height uint16, sampling byte) []byte {
	file := datatest.JPEG(datatest.Scene(1, 16, 16))
	frame := file[bytes.Index(file, []byte{0xff, 0xc0}):]
	frame[1], frame[11] = marker, sampling
	binary.BigEndian.PutUint16(frame[5:], height)
	binary.BigEndian.PutUint16(frame[7:], width)
	return file
}

func TestWhatCannotFitIsRefusedUnread(t *testing.T) {
	const baseline, progressive = 0xc0, 0xc2
	usual := decoding
	defer func() { decoding = usual }()
	small := newDecodingBudget(400 << 20 / 3 * 2)
	decoding = func() *decodingBudget { return small }
	gcBallast()
	if spent := allocatedBy(func() {
		_, err := decodeImage(withFrame(progressive, 11500, 11500, 0x11))
		expect.Mentions(t, err, "11500 by 11500", "2572 MiB", "266 MiB", "GOMEMLIMIT")
	}); spent > 1<<20 {
		t.Errorf("allocated %d bytes", spent)
	}
	photo := withFrame(baseline, 8000, 6000, 0x22)
	need := must(open(photo)).memoryFor(Target{Width: 224, Height: 224})
	if need > small.most {
		t.Errorf("a 48-megapixel photo is put at %d MiB", need>>20)
	}
}

func TestTheEstimateCoversWhatADecodeAllocates(t *testing.T) {
	const side, overhead = 600, 300 << 10 // the decoders' tables and windows
	img := datatest.Scene(1, side, side)
	all := encodings(img)
	delete(all, "pnm") // Its buffer grows in small steps, so most of what it allocates is soon free again.
	all["16-bit grey"] = datatest.PNG(datatest.Redrawn(image.NewGray16(img.Rect), img))
	img.Pix[3] = 0
	all["transparent"], all["16-bit transparent"] = datatest.PNG(img), datatest.PNG(datatest.Redrawn(image.NewNRGBA64(img.Rect), img))
	for _, path := range must(filepath.Glob("testdata/memory/*")) {
		all[path] = must(os.ReadFile(path))
	}
	gcBallast()
	for name, file := range all {
		for _, target := range []Target{{Height: 32, Width: 32, Channels: 3, Range16: Range16{0, 60000}}, {Height: 400, Width: 400, Channels: 3}} {
			opened := must(open(file))
			opened.decoder = formatOf(file).newDecoder() // One from the pool would have its buffers already.
			opened.header = must(opened.decoder.readHeader(file))
			need, pixels := opened.memoryFor(target), make([]uint8, target.Len())
			spent := int64(allocatedBy(func() {
				pic := must(opened.decoder.decode(file, opened.header, target))
				new(Resizer).Fit(pixels, &pic, target)
			}))
			if spent > need+overhead || need > 5*spent {
				t.Errorf("%s to %d pixels: put at %d bytes, and took %d", name, target.Width, need, spent)
			}
		}
	}
}
