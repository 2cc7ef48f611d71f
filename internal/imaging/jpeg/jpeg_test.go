package jpeg

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	stdjpeg "image/jpeg"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

// The tests in package imaging compare every kind of file with libjpeg-turbo.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newDecoder() *Decoder { return NewDecoder(dispatch.Available()[0]) }

func encoded(img image.Image, quality int) []byte {
	var file bytes.Buffer
	must(0, stdjpeg.Encode(&file, img, &stdjpeg.Options{Quality: quality}))
	return file.Bytes()
}

// noisy is a scene with noise of up to so many levels.
func noisy(random *rand.Rand, width, height, levels int) *image.RGBA {
	img := datatest.Scene(random.IntN(100), width, height)
	for i := range img.Pix {
		if i%4 < 3 {
			img.Pix[i] = uint8(min(max(int(img.Pix[i])+random.IntN(2*levels+1)-levels, 0), 255))
		}
	}
	return img
}

func grey(img image.Image) image.Image { return datatest.Redrawn(image.NewGray(img.Bounds()), img) }

func samples(pix []uint8, stride, width, height int) (packed []uint8) {
	for y := range height {
		packed = append(packed, pix[y*stride:][:width]...)
	}
	return packed
}

func (img Image) samples(c int) []uint8 {
	p := img.Planes[c]
	return samples(p.Pix, p.Stride, divideUp(img.Width, p.ShrinkX), divideUp(img.Height, p.ShrinkY))
}

func segment(marker byte, payload ...byte) []byte {
	return append(binary.BigEndian.AppendUint16([]byte{0xff, marker}, uint16(len(payload)+2)), payload...)
}

// parts gives a segment of a file by Go's encoder, with its marker, and the file's coded data.
func parts(file []byte, wanted byte) (found, coded []byte) {
	for rest := file[2:]; ; {
		marker, payload, after, _ := nextSegment(rest)
		if rest = after; marker == wanted {
			found = segment(marker, payload...)
		}
		if marker == startOfScan {
			return found, rest[:len(rest)-2]
		}
	}
}

func TestPlanesMatchGosDecoder(t *testing.T) {
	for _, kernels := range dispatch.Available() {
		d, random := NewDecoder(kernels), rand.New(rand.NewPCG(1, 2))
		for trial := range 60 {
			width, height := 1+random.IntN(300), 1+random.IntN(50)
			var source image.Image = noisy(random, width, height, random.IntN(1<<random.IntN(9)))
			if trial%3 == 0 {
				source = grey(source)
			}
			file, what := encoded(source, 1+random.IntN(100)), fmt.Sprint(kernels.Name, ", trial ", trial)
			got := must(d.Decode(file, Options{Shrink: 1}))
			switch want := must(stdjpeg.Decode(bytes.NewReader(file))).(type) {
			case *image.Gray:
				expect.Within(t, what, got.samples(0), samples(want.Pix, want.Stride, width, height), 1)
			case *image.YCbCr:
				expect.Within(t, what, got.samples(0), samples(want.Y, want.YStride, width, height), 1)
				expect.Within(t, what, got.samples(1), samples(want.Cb, want.CStride, (width+1)/2, (height+1)/2), 1)
				expect.Within(t, what, got.samples(2), samples(want.Cr, want.CStride, (width+1)/2, (height+1)/2), 1)
			}
		}
	}
}

func TestAReducedSampleIsTheMeanOfThoseThatItCovers(t *testing.T) {
	const width, height = 272, 48
	random := rand.New(rand.NewPCG(3, 4))
	source := grey(noisy(random, width, height, 60)).(*image.Gray)
	for i, level := range source.Pix {
		source.Pix[i] = 64 + level/2 // so that none is clamped
	}
	file := encoded(source, 97)
	full := must(stdjpeg.Decode(bytes.NewReader(file))).(*image.Gray)
	for _, shrink := range []int{2, 4, 8} {
		sums := make([]float32, width*height/shrink/shrink)
		for i := range width * height {
			sums[i/width/shrink*(width/shrink)+i%width/shrink] += float32(full.GrayAt(i%width, i/width).Y) / float32(shrink*shrink)
		}
		var got []float32
		for _, level := range must(newDecoder().Decode(file, Options{Shrink: shrink})).samples(0) {
			got = append(got, float32(level))
		}
		expect.Within(t, fmt.Sprint("1/", shrink), got, sums, 1)
	}
}

// stacked joins strips of one row of MCUs each, as the restart intervals of one file.
func stacked(random *rand.Rand, width, strips int) []byte {
	var file []byte
	for i := range strips {
		strip := encoded(noisy(random, width, 16, 50), 98)
		_, coded := parts(strip, 0)
		if i > 0 {
			file = slices.Concat(file, []byte{0xff, 0xff, firstRestart + byte(i-1)%8}, coded)
			continue
		}
		binary.BigEndian.PutUint16(strip[bytes.Index(strip, []byte{0xff, baselineFrame})+5:], uint16(16*strips))
		file = slices.Concat(strip[:2], segment(restartInterval, 0, byte(divideUp(width, 16))), strip[2:len(strip)-2])
	}
	return append(file, 0xff, endOfImage)
}

func TestThreadsChangeNothing(t *testing.T) {
	file := stacked(rand.New(rand.NewPCG(5, 6)), 600, 31)
	lost := bytes.Replace(file, []byte{0xff, firstRestart + 7}, nil, 1)
	for _, shrink := range []int{1, 8} {
		want := must(newDecoder().Decode(file, Options{Shrink: shrink}))
		for threads := 1; threads <= 4; threads++ {
			d, options := newDecoder(), Options{Shrink: shrink, Threads: threads}
			got := must(d.Decode(file, options))
			expect.Equal(t, "workers", len(d.workers), threads)
			for c := range want.Planes {
				expect.Within(t, fmt.Sprint(threads, " threads"), got.samples(c), want.samples(c), 0)
			}
			for _, length := range []int{len(file) / 2, len(file) - 9} {
				_, err := d.Decode(file[:length], options)
				expect.Mentions(t, err, "end early")
			}
			_, err := d.Decode(lost, options)
			expect.Mentions(t, err, "restart marker is missing")
		}
	}
}

func TestAFrameWithNoHuffmanTablesTakesTheTypicalOnes(t *testing.T) {
	file := encoded(noisy(rand.New(rand.NewPCG(7, 8)), 64, 64, 255), 100)
	tables, _ := parts(file, huffmanTables)
	var typical []byte
	for i := range 4 {
		typical = append(append(typical, byte(i%2<<4|i/2)), typicalCodes[i%2][i/2]...)
	}
	expect.Equal(t, "Go's tables", segment(huffmanTables, typical...), tables)
	got := must(newDecoder().Decode(bytes.Replace(file, tables, nil, 1), Options{Shrink: 1}))
	expect.Equal(t, "luma", got.samples(0), must(newDecoder().Decode(file, Options{Shrink: 1})).samples(0))
}

// libjpeg neither writes nor reads such a file, so each scan is taken from a grey one.
func TestSamplingOfThreeToTwo(t *testing.T) {
	const width, height = 48, 8
	random := rand.New(rand.NewPCG(9, 10))
	var scans []byte
	var planes [][]uint8
	var steps []byte
	for c, across := range []int{3, 2, 1} {
		file := encoded(grey(noisy(random, width*across/3, height, 90)), 90)
		var coded []byte
		steps, coded = parts(file, quantisationTables)
		scans = slices.Concat(scans, segment(startOfScan, 1, byte(c), 0, 0, 63, 0), coded)
		planes = append(planes, must(newDecoder().Decode(file, Options{Shrink: 1})).samples(0))
	}
	frame := segment(baselineFrame, 8, 0, height, 0, width, 3, 0, 0x31, 0, 1, 0x21, 0, 2, 0x11, 0)
	img := must(newDecoder().Decode(slices.Concat([]byte{0xff, startOfImage}, steps, frame, scans), Options{Shrink: 1}))
	expect.Equal(t, "luma", img.samples(0), planes[0])
	expect.Equal(t, "the plane at 3:1", img.samples(2), planes[2])
	expect.Equal(t, "the plane at 3:2", img.samples(1)[:4], []uint8{planes[1][0], planes[1][1], planes[1][1], planes[1][2]})
}

func TestMemoryFollowsTheSizeThatIsAskedFor(t *testing.T) {
	file, options := encoded(datatest.Scene(1, 2400, 1600), 80), Options{Shrink: 8}
	header, d := must(ReadHeader(file)), newDecoder()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(d.Decode(file, options))
	runtime.ReadMemStats(&after)
	if spent := int64(after.TotalAlloc - before.TotalAlloc); spent > header.Memory(options) || header.Memory(options) > 3*300*200+400<<10 {
		t.Errorf("put at %d bytes, and took %d", header.Memory(options), spent)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	file := encoded(datatest.Scene(1, 16, 16), 80)
	frame, _ := parts(file, baselineFrame)
	steps, _ := parts(file, quantisationTables)
	withFrame := func(at int, value byte) []byte {
		return bytes.Replace(file, frame, slices.Replace(slices.Clone(frame), at, at+1, value), 1)
	}
	progressive := withFrame(1, progressiveFrame)
	progressive = progressive[:bytes.Index(progressive, []byte{0xff, startOfScan})]
	for cause, file := range map[string][]byte{
		"lossless":           withFrame(1, 0xc3),
		"12 bits":            withFrame(4, 12),
		"no size":            withFrame(6, 0),
		"frame header":       withFrame(11, 0x51),
		"quantisation table": bytes.Replace(file, steps, nil, 1),
		"Huffman table":      slices.Concat(file[:2], segment(huffmanTables, 0, 9), file[2:]),
		"over 256 scans":     append(progressive, bytes.Repeat(append(segment(startOfScan, 1, 1, 0, 0, 0, 0x10), 0), 300)...),
	} {
		_, err := newDecoder().Decode(file, Options{Shrink: 1})
		expect.Mentions(t, err, cause)
	}
}
