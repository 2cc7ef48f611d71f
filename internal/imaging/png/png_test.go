package png

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	gopng "image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

var fullSize = Options{Shrink: 1}

func newDecoder() *Decoder { return NewDecoder(dispatch.Available()[0]) }

func decode(file []byte, options Options) (Image, error) { return newDecoder().Decode(file, options) }

// byGo is what Go's decoder and package draw make of a file, in the layout for so many channels.
func byGo(file []byte, channels int) (Image, error) {
	img, err := gopng.Decode(bytes.NewReader(file))
	if err != nil {
		return Image{}, err
	}
	flat := image.NewRGBA(img.Bounds())
	draw.Draw(flat, flat.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, img, image.Point{}, draw.Over)
	want := Image{Width: flat.Rect.Dx(), Height: flat.Rect.Dy(), Channels: channels}
	for pixel := range slices.Chunk(flat.Pix, 4) {
		want.Pix = append(want.Pix, pixel[:channels]...)
	}
	switch img := img.(type) {
	case *image.Gray16:
		want.Samples = img.Pix
	case *image.RGBA64:
		want.Samples = img.Pix
	case *image.NRGBA64:
		want.Samples = img.Pix
	}
	return want, nil
}

func same(a, b Image) bool {
	return a.Width == b.Width && a.Height == b.Height && a.Channels == b.Channels && bytes.Equal(a.Pix, b.Pix) && bytes.Equal(a.Samples, b.Samples)
}

func expectAsGo(t *testing.T, name string, d *Decoder, file []byte) {
	t.Helper()
	got, err := d.Decode(file, fullSize)
	want, goErr := byGo(file, got.Channels)
	if err != nil || goErr != nil || !same(got, want) {
		t.Fatalf("%s differs from Go's picture; our error is %v, and Go's %v", name, err, goErr)
	}
}

func TestEveryKindAgreesWithGo(t *testing.T) {
	for _, set := range dispatch.Available() {
		d := NewDecoder(set) // One serves all files, so nothing may be left over from the last.
		for seed := range uint64(900) {
			p := randomFile(seed)
			expectAsGo(t, fmt.Sprintf("seed %d on %s, %+v,", seed, set.Name, p.Header), d, p.file())
		}
	}
}

func TestPNGSuiteAgreesWithGo(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(expect.Env(t, "CNN_FORMATS"), "pngsuite", "*.png"))
	if len(paths) == 0 {
		t.Fatal("pngsuite has no files")
	}
	for _, path := range paths {
		file, err := os.ReadFile(path)
		expect.NoError(t, err)
		expectAsGo(t, path, newDecoder(), file)
	}
}

// shrunk is the definition of [Options.Shrink].
func shrunk(full Image, shrink int) Image {
	small := Image{Width: ceilDiv(full.Width, shrink), Height: ceilDiv(full.Height, shrink), Channels: full.Channels}
	size := len(full.Samples) / (full.Width * full.Height)
	for top := 0; top < full.Height; top += shrink {
		for left := 0; left < full.Width; left += shrink {
			small.Samples = append(small.Samples, full.Samples[(top*full.Width+left)*size:][:size]...)
			for c := range full.Channels {
				sum, count := 0, 0
				for y := top; y < min(top+shrink, full.Height); y++ {
					for x := left; x < min(left+shrink, full.Width); x++ {
						sum, count = sum+int(full.Pix[(y*full.Width+x)*full.Channels+c]), count+1
					}
				}
				small.Pix = append(small.Pix, uint8((sum+count/2)/count))
			}
		}
	}
	return small
}

func TestShrinkingGivesTheMeanOfEachBox(t *testing.T) {
	whole, d := newDecoder(), newDecoder()
	for seed := range uint64(600) {
		p, shrink := randomFile(seed), []int{2, 3, 4, 5, 8, 11, MaxShrink}[seed%7]
		full, err := whole.Decode(p.file(), fullSize)
		expect.NoError(t, err)
		if got, err := d.Decode(p.file(), Options{Shrink: shrink}); err != nil || !same(got, shrunk(full, shrink)) {
			t.Fatalf("seed %d, %+v by %d: wrong pixels, error %v", seed, p.Header, shrink, err)
		}
	}
}

func TestMeansAreExactInTheLargestBoxes(t *testing.T) {
	for count := MaxShrink * (MaxShrink - 1); count <= MaxShrink*MaxShrink; count++ {
		means, step := make([]uint8, 3), uint32(255*count-count/2) // the least sum that rounds to 255
		storeMeans(means, []uint32{step - 1, step, uint32(255 * count)}, count)
		expect.Equal(t, fmt.Sprint("the means of ", count), means, []uint8{254, 255, 255})
	}
}

func TestLevelsComeBeforeTransparency(t *testing.T) {
	var levels Levels
	levels[0x0102] = 100
	for colour, c := range map[colourType]struct{ row, want []byte }{
		grey:      {[]byte{0, 1, 2, 1, 3}, []byte{100, 0}},
		greyAlpha: {[]byte{0, 1, 2, 255, 255, 1, 2, 128, 0}, []byte{100, 100, 100, 177, 177, 177}},
	} {
		p := parts{Header: Header{Width: 2, Height: 1, depth: 16, colour: colour}, filtered: c.row, chunkBytes: 99}
		img, err := decode(p.file(), Options{Shrink: 1, Levels: &levels})
		expect.NoError(t, err)
		expect.Equal(t, "the pixels", img.Pix, c.want)
	}
}

// storedFile is not compressed, so its last pixel has a known place.
func storedFile() parts {
	p := randomParts(rand.New(rand.NewPCG(1, 1)), Header{Width: 9, Height: 7, depth: 8, colour: rgbAlpha})
	p.level, p.chunkBytes = zlib.NoCompression, 1<<20
	return p
}

func TestAFileMayEndAfterItsLastPixel(t *testing.T) {
	p := storedFile()
	file := p.file()
	want, err := byGo(file, 3)
	expect.NoError(t, err)
	whole := bytes.Index(file, p.filtered) + len(p.filtered)
	for length := len(Signature); length < len(file); length++ {
		got, err := decode(file[:length], fullSize)
		if length < whole && !errors.Is(err, ErrCutOff) || length >= whole && (err != nil || !same(got, want)) {
			t.Errorf("with %d bytes, where the pixels end at %d: %v", length, whole, err)
		}
	}
}

func TestNoChangedByteGivesOtherPixels(t *testing.T) {
	d := newDecoder()
	for seed := range uint64(len(kinds)) {
		h := kinds[seed]
		h.Width, h.Height = 7, 6
		p := randomParts(rand.New(rand.NewPCG(seed, 2)), h)
		p.transparency = nil // Without it there is a picture still.
		file := p.file()
		want, err := decode(file, fullSize)
		expect.NoError(t, err)
		for i := range file {
			file[i] ^= 0x10
			if got, err := d.Decode(file, fullSize); err == nil && !same(got, want) {
				t.Errorf("seed %d: a change in byte %d went unnoticed", seed, i)
			}
			file[i] ^= 0x10
		}
	}
}

func TestAncillaryChunksMayBeDamaged(t *testing.T) {
	p := storedFile()
	p.colour, p.Width = rgb, p.Width/3*4
	want, err := byGo(p.file(), 3)
	expect.NoError(t, err)
	for _, name := range []string{"iCCP", "tEXt", "tRNS", "eXIf"} {
		damaged := encodeChunk(name, make([]byte, 6))
		damaged[len(damaged)-1]++
		got, err := decode(slices.Concat(p.start(), damaged, encodeChunk("IDAT", p.compressed()), damaged, end), fullSize)
		if err != nil || !same(got, want) {
			t.Errorf("a damaged %s: %v", name, err)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	changed := func(change func(*parts)) []byte {
		p := storedFile()
		change(&p)
		return p.file()
	}
	inStream := func(at int) []byte {
		stream := storedFile().compressed()
		stream[at] ^= 0xff
		return storedFile().fileWith(stream)
	}
	for words, file := range map[string][]byte{
		"signature":                  []byte("GIF89a"),
		"begin with a header":        append([]byte(Signature), end...),
		"0 by 7":                     changed(func(p *parts) { p.Width = 0 }),
		"colour type 6 of 4 bits":    changed(func(p *parts) { p.depth = 4 }),
		"colour type 6 of 24 bits":   changed(func(p *parts) { p.depth = 24 }),
		"palette is missing":         changed(func(p *parts) { p.colour = indexed }),
		"unknown filter 5":           changed(func(p *parts) { p.filtered[0] = 5 }),
		"before its last pixel":      changed(func(p *parts) { p.Height++ }),
		"more pixels":                changed(func(p *parts) { p.Height-- }),
		"zlib":                       inStream(0),
		"compressed pixels are":      inStream(3),
		"pixels have a wrong checks": inStream(20),
	} {
		_, err := decode(file, fullSize)
		expect.Mentions(t, err, words)
	}
}

func TestEXIFIsFoundOnEitherSideOfThePixels(t *testing.T) {
	p := storedFile()
	exif, pixels := encodeChunk("eXIf", []byte("tags")), encodeChunk("IDAT", []byte("eXIf"))
	expect.Equal(t, "before", string(EXIF(slices.Concat(p.start(), exif, pixels, end))), "tags")
	expect.Equal(t, "after", string(EXIF(slices.Concat(p.start(), pixels, exif))), "tags")
	expect.Equal(t, "beyond the end", string(EXIF(slices.Concat(p.start(), pixels, end, exif))), "")
}

func TestADecoderInUseAllocatesNothing(t *testing.T) {
	d := newDecoder()
	for seed := range uint64(3 * len(kinds)) {
		file, options := randomFile(seed).file(), Options{Shrink: 1 + int(seed%2)}
		if count := testing.AllocsPerRun(2, func() { _, _ = d.Decode(file, options) }); count > 0 {
			t.Errorf("seed %d: %v allocations", seed, count)
		}
	}
}

// FuzzDecode gives each input as a whole file, and as rows under right checksums, which mutation alone would not reach.
func FuzzDecode(f *testing.F) {
	for seed := range uint64(2 * len(kinds)) {
		p := randomFile(seed)
		f.Add(p.file(), uint8(seed))
		f.Add(append(p.start(), p.filtered...), uint8(seed))
	}
	d := newDecoder()
	f.Fuzz(func(t *testing.T, file []byte, shrink uint8) {
		_ = EXIF(file)
		for _, file := range [][]byte{file, mended(file)} {
			if h, err := ReadHeader(file); err != nil || h.Width > 1<<9 || h.Height > 1<<9 {
				continue
			}
			small, smallErr := decode(file, Options{Shrink: 1 + int(shrink)})
			got, err := d.Decode(file, fullSize)
			if (err == nil) != (smallErr == nil) || err == nil && !same(small, shrunk(got, 1+int(shrink))) {
				t.Fatalf("shrinking changes the result; the errors are %v and %v", err, smallErr)
			}
			if want, goErr := byGo(file, got.Channels); goErr == nil && (err != nil || !same(got, want)) {
				t.Fatalf("the picture differs from Go's; the error is %v", err)
			}
		}
	})
}

// mended takes a size and a kind from where a header has them, and the rest of the input as rows.
func mended(input []byte) []byte {
	const headerEnd = 33
	if len(input) <= headerEnd {
		return nil
	}
	h := kinds[int(input[24]+input[25])%len(kinds)]
	h.Width, h.Height, h.interlaced = 1+int(input[19]), 1+int(input[23]%32), input[28]%2 == 1
	p := randomParts(rand.New(rand.NewPCG(uint64(input[29]), 1)), h)
	copy(p.filtered, input[headerEnd:])
	p.level = zlib.NoCompression
	return p.file()
}

func BenchmarkDecode(b *testing.B) {
	for name, side := range map[string]int{"small": 28, "large": 1500} {
		img, random := image.NewRGBA(image.Rect(0, 0, side, side)), rand.New(rand.NewPCG(1, 1))
		for i := range side * side {
			x, y := i%side, i/side
			img.SetRGBA(x, y, color.RGBA{uint8(x + random.IntN(8)), uint8(y + random.IntN(8)), uint8(x*y/64 + random.IntN(8)), 255})
		}
		var file bytes.Buffer
		expect.NoError(b, gopng.Encode(&file, img))
		d := newDecoder()
		for _, shrink := range []int{1, 3} {
			b.Run(fmt.Sprint(name, "/shrink=", shrink), func(b *testing.B) {
				for b.Loop() {
					_, _ = d.Decode(file.Bytes(), Options{Shrink: shrink})
				}
			})
		}
		b.Run(name+"/Go", func(b *testing.B) {
			for b.Loop() {
				_, _ = gopng.Decode(bytes.NewReader(file.Bytes()))
			}
		})
	}
}
