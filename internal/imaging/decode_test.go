package imaging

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

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

func TestPublicFormatFiles(t *testing.T) {
	root := expect.Env(t, "CNN_FORMATS")
	lines := strings.Split(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(root, "expected.tsv"))))), "\n")
	for _, line := range lines[1:] {
		cells := strings.Split(line, "\t")
		img, err := decodeImage(must(os.ReadFile(filepath.Join(root, cells[0]))))
		if err != nil {
			t.Errorf("%s: %v", cells[0], err)
			continue
		}
		w, h := img.Bounds().Dx(), img.Bounds().Dy()
		expect.Equal(t, cells[0], fmt.Sprint(w, h), cells[1]+" "+cells[2])
		for i, quarter := range []image.Rectangle{
			image.Rect(0, 0, w/2, h/2), image.Rect(w/2, 0, w, h/2), image.Rect(0, h/2, w/2, h), image.Rect(w/2, h/2, w, h),
		} {
			want := make([]float32, 3)
			must(fmt.Sscanf(cells[3+i], "%f,%f,%f", &want[0], &want[1], &want[2]))
			expect.Within(t, cells[0], meanColour(img, quarter), want, 3)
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
	upright := datatest.Scene(1, w, h)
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
		file := withEXIF(datatest.JPEG(stored), orientationTag(code))
		decoded := must(decodeImage(file)).(*image.RGBA)
		expect.Equal(t, "size", decoded.Rect, upright.Rect)
		if mean, _ := expect.Differences(decoded.Pix, upright.Pix); mean > 3 { // JPEG's loss
			t.Errorf("orientation %d: differs by %.1f levels on average", code, mean)
		}
		for _, fit := range []Fit{Squash, Crop, Pad} {
			p := Target{Height: 23, Width: 32, Channels: 3, Fit: fit}
			expect.Within(t, fmt.Sprint("orientation ", code, " ", fit), must(fitFile(p, file)), fitted(p, decoded), 3)
			p.Height, p.Width = 9, 11 // decoded at a reduced scale
			if mean, _ := expect.Differences(must(fitFile(p, file)), fitted(p, decoded)); mean > 2 {
				t.Errorf("orientation %d, %s: differs by %.1f levels on average", code, fit, mean)
			}
		}
	}
}

func TestBrokenEXIFIsIgnored(t *testing.T) {
	file := datatest.JPEG(datatest.Scene(1, 20, 10))
	for _, exif := range [][]byte{nil, []byte("nonsense"), orientationTag(6)[:13], orientationTag(99), []byte("MM\x00\x2a\xff\xff\xff\xff")} {
		expect.Equal(t, "picture", must(decodeImage(withEXIF(file, exif))), must(decodeImage(file)))
	}
}

func TestEveryKindOfImageIsLaidOverWhite(t *testing.T) {
	source := image.NewNRGBA(image.Rect(3, 5, 22, 16))
	draw.Draw(source, source.Rect, datatest.Scene(2, 30, 30), image.Point{}, draw.Src)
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
		p := Target{Height: r.Dy(), Width: r.Dx(), Channels: 3}
		expect.Within(t, fmt.Sprintf("%T", img), fitted(p, img), fitted(p, want), 1)
	}
}

// encodings holds one picture in each format that Go can write.
func encodings(img *image.RGBA) datatest.Files {
	var asGIF, asBMP, asTIFF bytes.Buffer
	must(0, gif.Encode(&asGIF, img, nil))
	must(0, bmp.Encode(&asBMP, img))
	must(0, tiff.Encode(&asTIFF, img, nil))
	size := img.Rect.Size()
	pixels := fitted(Target{Width: size.X, Height: size.Y, Channels: 3}, img)
	return datatest.Files{
		"png": datatest.PNG(img), "jpeg": datatest.JPEG(img), "gif": asGIF.Bytes(), "bmp": asBMP.Bytes(), "tiff": asTIFF.Bytes(),
		"pnm": append(fmt.Appendf(nil, "P6 %d %d 255\n", size.X, size.Y), pixels...),
	}
}

func TestFormatsAreReadWholeOrNotAtAll(t *testing.T) {
	img := datatest.Scene(3, 96, 64)
	for format, file := range encodings(img) {
		expect.Within(t, format, must(fitFile(tiny, file)), fitted(tiny, img), 0.05*255)
		_, err := decodeImage(file[:len(file)*3/4])
		expect.Mentions(t, err, format, "cut off")
	}
}

func TestFilesThatCannotBeReadSayWhy(t *testing.T) {
	for file, why := range map[string]string{
		"":                       "empty",
		"<html>Not found</html>": "not an image",
		"\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic": "HEIC",
		"\x00\x00\x00\x1cftypavif\x00\x00\x00\x00avifmif1": "AVIF",
	} {
		_, err := decodeImage([]byte(file))
		expect.Mentions(t, err, why)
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
	file := datatest.PNG(datatest.Scene(1, 4, 4))
	binary.BigEndian.PutUint32(file[16:], 30000)
	binary.BigEndian.PutUint32(file[20:], 30000)
	binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
	for _, file := range [][]byte{file, []byte("P6 30000 30000 255\nabc")} {
		if bytes := allocatedBy(func() {
			_, err := decodeImage(file)
			expect.Mentions(t, err, "30000 by 30000", "limit")
		}); bytes > 1<<20 {
			t.Errorf("allocated %d bytes", bytes)
		}
	}
}

func TestLargePicturesAreDecodedOneAtATime(t *testing.T) {
	const width, height = 8000, 6000
	// A format that costs nothing to decode keeps the test quick.
	image.RegisterFormat("blank", "BLANK",
		func(io.Reader) (image.Image, error) { return image.NewGray(image.Rect(0, 0, width, height)), nil },
		func(io.Reader) (image.Config, error) { return image.Config{Width: width, Height: height}, nil })
	var open atomic.Int32
	var callers sync.WaitGroup
	for range 2 {
		callers.Go(func() {
			err := View([]byte("BLANK"), tiny, func(pic *Picture) {
				expect.Equal(t, "pictures in memory", open.Add(1), 1)
				pixels := []uint8{1, 1, 1, 1}
				new(Resizer).Fit(pixels, pic, Target{Height: 2, Width: 2, Channels: 1})
				expect.Equal(t, "pixels", pixels, make([]uint8, 4))
				time.Sleep(50 * time.Millisecond) // time for the other to come in, if it could
				open.Add(-1)
			})
			expect.Equal(t, "error", err, nil)
		})
	}
	callers.Wait()
}

func FuzzView(f *testing.F) {
	for _, file := range encodings(datatest.Scene(1, 5, 3)) {
		f.Add(file)
	}
	f.Add(withEXIF(datatest.JPEG(datatest.Scene(1, 5, 3)), orientationTag(7)))
	f.Fuzz(func(t *testing.T, file []byte) {
		target := Target{Height: 5, Width: 9, Channels: 3, Fit: []Fit{Squash, Crop, Pad}[len(file)%3], Filter: Bicubic}
		entered, left := false, false
		err := View(file, target, func(pic *Picture) {
			entered = true
			new(Resizer).Fit(make([]uint8, target.Len()), pic, target)
			left = true
		})
		if entered != left || left != (err == nil) { // View turns a panic into an error.
			t.Errorf("decoded: %v, resized: %v, error: %v", entered, left, err)
		}
	})
}
