package data

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/gif"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
)

func TestPublicFormatFiles(t *testing.T) {
	root := env(t, "CNN_FORMATS")
	lines := strings.Split(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(root, "expected.tsv"))))), "\n")
	for _, line := range lines[1:] {
		cells := strings.Split(line, "\t")
		img, err := Decode(must(ReadFile(filepath.Join(root, cells[0]))))
		if err != nil {
			t.Errorf("%s: %v", cells[0], err)
			continue
		}
		w, h := img.Bounds().Dx(), img.Bounds().Dy()
		equal(t, cells[0], fmt.Sprint(w, h), cells[1]+" "+cells[2])
		for i, quarter := range []image.Rectangle{
			image.Rect(0, 0, w/2, h/2), image.Rect(w/2, 0, w, h/2), image.Rect(0, h/2, w/2, h), image.Rect(w/2, h/2, w, h),
		} {
			want := make([]float32, 3)
			must(fmt.Sscanf(cells[3+i], "%f,%f,%f", &want[0], &want[1], &want[2]))
			within(t, cells[0], meanColour(img, quarter), want, 3)
		}
	}
	t.Logf("%d files", len(lines)-1)
}

func meanColour(img image.Image, area image.Rectangle) []float32 {
	var sums [3]float64
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			r, g, b, _ := img.At(x, y).RGBA()
			sums = [3]float64{sums[0] + float64(r), sums[1] + float64(g), sums[2] + float64(b)}
		}
	}
	count := 257 * float64(area.Dx()*area.Dy())
	return []float32{float32(sums[0] / count), float32(sums[1] / count), float32(sums[2] / count)}
}

func withEXIF(jpeg, exif []byte) []byte {
	segment := binary.BigEndian.AppendUint16([]byte{0xff, 0xe1}, uint16(len(exif)+8))
	return slices.Concat(jpeg[:2], segment, []byte("Exif\x00\x00"), exif, jpeg[2:])
}

func orientationTag(code int) []byte {
	return []byte{'M', 'M', 0, 42, 0, 0, 0, 8, 0, 1, 0x01, 0x12, 0, 3, 0, 0, 0, 1, 0, byte(code), 0, 0, 0, 0, 0, 0}
}

func TestEveryOrientationComesOutUpright(t *testing.T) {
	const w, h = 61, 38
	upright := scene(1, w, h)
	// Where upright pixel (x, y) is stored, by the EXIF standard.
	places := map[int]func(x, y int) (int, int){
		1: func(x, y int) (int, int) { return x, y },
		2: func(x, y int) (int, int) { return w - 1 - x, y },
		3: func(x, y int) (int, int) { return w - 1 - x, h - 1 - y },
		4: func(x, y int) (int, int) { return x, h - 1 - y },
		5: func(x, y int) (int, int) { return y, x },
		6: func(x, y int) (int, int) { return y, w - 1 - x },
		7: func(x, y int) (int, int) { return h - 1 - y, w - 1 - x },
		8: func(x, y int) (int, int) { return h - 1 - y, x },
	}
	for code, place := range places {
		stored := image.NewRGBA(upright.Rect)
		if code > 4 {
			stored = image.NewRGBA(image.Rect(0, 0, h, w))
		}
		for i := range w * h {
			x, y := place(i%w, i/w)
			stored.Set(x, y, upright.At(i%w, i/w))
		}
		file := withEXIF(jpegOf(stored), orientationTag(code))
		decoded := must(Decode(file)).(*image.RGBA)
		equal(t, "size", decoded.Rect, upright.Rect)
		if mean, _ := differences(decoded.Pix, upright.Pix); mean > 3 { // JPEG's loss
			t.Errorf("orientation %d: differs by %.1f levels on average", code, mean)
		}
		for _, fit := range []Fit{Squash, Crop, Pad} {
			p := Preprocess{Height: 13, Width: 11, Channels: 3, Fit: fit, Range: 255}
			got := make([]float32, p.Len())
			check(t, p.FromBytes(got, file))
			within(t, fmt.Sprint("orientation ", code, " ", fit), got, tensorOf(p, decoded), 3)
		}
	}
}

func TestBrokenEXIFIsIgnored(t *testing.T) {
	file := jpegOf(scene(1, 20, 10))
	for _, exif := range [][]byte{nil, []byte("nonsense"), orientationTag(6)[:13], orientationTag(99), []byte("MM\x00\x2a\xff\xff\xff\xff")} {
		equal(t, "picture", must(Decode(withEXIF(file, exif))), must(Decode(file)))
	}
}

func TestEveryKindOfImageIsLaidOverWhite(t *testing.T) {
	source := image.NewNRGBA(image.Rect(3, 5, 22, 16))
	draw.Draw(source, source.Rect, scene(2, 30, 30), image.Point{}, draw.Src)
	for i := 3; i < len(source.Pix); i += 12 {
		source.Pix[i] = uint8(i)
	}
	r := source.Rect
	for _, img := range []draw.Image{
		image.NewNRGBA(r), image.NewRGBA(r), image.NewNRGBA64(r), image.NewGray(r), image.NewGray16(r), image.NewCMYK(r),
		image.NewPaletted(r, append(color.Palette{color.NRGBA{R: 200, A: 90}, color.Transparent}, palette.WebSafe...)),
	} {
		draw.Draw(img, r, source, r.Min, draw.Src)
		want := image.NewRGBA(image.Rect(0, 0, r.Dx(), r.Dy()))
		draw.Draw(want, want.Rect, image.White, image.Point{}, draw.Src)
		draw.Draw(want, want.Rect, img, r.Min, draw.Over)
		p := Preprocess{Height: r.Dy(), Width: r.Dx(), Channels: 3, Range: 255}
		within(t, fmt.Sprintf("%T", img), tensorOf(p, img), tensorOf(p, want), 1)
	}
}

// encodings holds one picture in each format that Go can write.
func encodings(img *image.RGBA) files {
	var asGIF, asBMP, asTIFF bytes.Buffer
	must(0, gif.Encode(&asGIF, img, nil))
	must(0, bmp.Encode(&asBMP, img))
	must(0, tiff.Encode(&asTIFF, img, nil))
	size := img.Rect.Size()
	pixels := must(new(resizer).load(&Example{Image: img}, Preprocess{Width: size.X, Height: size.Y, Channels: 3}))
	return files{
		"png": pngOf(img), "jpeg": jpegOf(img), "gif": asGIF.Bytes(), "bmp": asBMP.Bytes(), "tiff": asTIFF.Bytes(),
		"pnm": append(fmt.Appendf(nil, "P6 %d %d 255\n", size.X, size.Y), pixels...),
	}
}

func TestFormatsAreReadWholeOrNotAtAll(t *testing.T) {
	img := scene(3, 96, 64)
	for format, file := range encodings(img) {
		got := make([]float32, tiny.Len())
		check(t, tiny.FromBytes(got, file))
		within(t, format, got, tensorOf(tiny, img), 0.05)
		_, err := Decode(file[:len(file)*3/4])
		mentions(t, err, format, "cut off")
	}
}

func TestPNM(t *testing.T) {
	bits := toImage([]uint8{0, 255, 0, 255, 255, 0}, 3, 2, 1)
	for file, want := range map[string]image.Image{
		"P1 # a comment\n3 2\n101\n0 0 1":       bits,
		"P4 3# wide\n2# high\n\xa0\x20":         bits,
		"P4\n3 2\n\xa0\x20":                     bits,
		"P2\r\n2 1\r\n15\r\n3 15":               toImage([]uint8{51, 255}, 2, 1, 1),
		"P5 3 1 255 \n #":                       toImage([]uint8{'\n', ' ', '#'}, 3, 1, 1),
		"P3 1 1 255 1 20 255":                   toImage([]uint8{1, 20, 255}, 1, 1, 3),
		"P6 1 1 1020\n\x00\x04\x01\x00\x03\xfc": &image.RGBA64{Pix: []uint8{1, 1, 64, 64, 255, 255, 255, 255}, Stride: 8, Rect: image.Rect(0, 0, 1, 1)},
	} {
		equal(t, file, must(Decode([]byte(file))), want)
	}
}

// FuzzPNM calls the decoder itself, since [Decode] would turn a panic into an error.
func FuzzPNM(f *testing.F) {
	for _, file := range []string{"P1 # a\n3 1\n101", "P2 1 1 15 3", "P3 1 1 9 1 2 3", "P4 3 2 \xa0\x20", "P5 1 1 999 ab", "P6 1 1 255 abc"} {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		img, err := decodePNM(bytes.NewReader(file))
		if err != nil {
			return
		}
		header := must(decodePNMConfig(bytes.NewReader(file)))
		equal(t, "size", img.Bounds().Size(), image.Pt(header.Width, header.Height))
		if header.Width*header.Height > 8*len(file) {
			t.Errorf("%d bytes gave a picture of %v", len(file), img.Bounds().Size())
		}
	})
}

func TestFilesThatCannotBeReadSayWhy(t *testing.T) {
	for file, why := range map[string]string{
		"":                       "empty",
		"<html>Not found</html>": "not an image",
		"\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic": "HEIC",
		"\x00\x00\x00\x1cftypavif\x00\x00\x00\x00avifmif1": "AVIF",
	} {
		_, err := Decode([]byte(file))
		mentions(t, err, why)
	}
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestHugeHeaderIsRefusedBeforeAllocating(t *testing.T) {
	file := pngOf(scene(1, 4, 4))
	binary.BigEndian.PutUint32(file[16:], 30000)
	binary.BigEndian.PutUint32(file[20:], 30000)
	binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
	for _, file := range [][]byte{file, []byte("P6 30000 30000 255\nabc")} {
		if bytes := allocatedBy(func() {
			_, err := Decode(file)
			mentions(t, err, "30000 by 30000", "limit")
		}); bytes > 1<<20 {
			t.Errorf("allocated %d bytes", bytes)
		}
	}
}

func TestHugeFileIsRefusedUnread(t *testing.T) {
	path := filepath.Join(files{"a.jpg": nil}.write(t), "a.jpg")
	check(t, os.Truncate(path, 300<<20))
	_, err := ReadFile(path)
	mentions(t, err, "limit of 256 MiB")
}

func TestLargePicturesTakeTurns(t *testing.T) {
	const width, height = 8000, 6000
	// A format that costs nothing to decode keeps the test quick.
	image.RegisterFormat("blank", "BLANK",
		func(io.Reader) (image.Image, error) { return image.NewGray(image.Rect(0, 0, width, height)), nil },
		func(io.Reader) (image.Config, error) { return image.Config{Width: width, Height: height}, nil })
	var open atomic.Int32
	var callers sync.WaitGroup
	for range 2 {
		callers.Go(func() {
			err := viewFile([]byte("BLANK"), tiny, func(pic *picture) {
				equal(t, "pictures in memory", open.Add(1), 1)
				pixels := []uint8{1, 1, 1, 1}
				new(resizer).fit(pixels, pic, Preprocess{Height: 2, Width: 2, Channels: 1})
				equal(t, "pixels", pixels, make([]uint8, 4))
				time.Sleep(50 * time.Millisecond) // time for the other to come in, if it could
				open.Add(-1)
			})
			equal(t, "error", err, nil)
		})
	}
	callers.Wait()
}

func FuzzFromBytes(f *testing.F) {
	for _, file := range encodings(scene(1, 5, 3)) {
		f.Add(file)
	}
	f.Add(withEXIF(jpegOf(scene(1, 5, 3)), orientationTag(7)))
	f.Fuzz(func(t *testing.T, file []byte) {
		p := Preprocess{Height: 5, Width: 9, Channels: 3, Fit: Fit([]string{"squash", "crop", "pad"}[len(file)%3]), Filter: Bicubic}
		tensor := make([]float32, p.Len())
		if err := p.FromBytes(tensor, file); err == nil && (slices.Min(tensor) < 0 || slices.Max(tensor) > 1.001) {
			t.Errorf("values outside 0..1: %v", tensor)
		}
	})
}
