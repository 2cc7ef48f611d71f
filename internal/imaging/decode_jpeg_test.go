package imaging

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/imaging/jpeg"
)

// wholeJPEGDecoder goes from a file to its pixels as stored, as libjpeg does.
type wholeJPEGDecoder struct {
	*jpegDecoder
	resizer Resizer
}

func newWholeJPEGDecoder() *wholeJPEGDecoder {
	return &wholeJPEGDecoder{jpegDecoder: jpegFormat.newDecoder().(*jpegDecoder)}
}

func (d *wholeJPEGDecoder) pixels(file []byte, scale, channels int) ([]uint8, error) {
	if _, err := d.readHeader(file); err != nil {
		return nil, err
	}
	pic, err := d.decodeWith(file, jpeg.Options{Shrink: scale, LumaOnly: channels == 1})
	if err != nil {
		return nil, err
	}
	pixels := d.resizer.scaledPixels(&pic)
	if channels == 1 && !pic.IsGrey() {
		for i := range len(pixels) / 3 {
			pixels[i] = uint8(luma(pixels[3*i], pixels[3*i+1], pixels[3*i+2]))
		}
		pixels = pixels[:len(pixels)/3]
	}
	return pixels, nil
}

// checkJPEGs takes the lines of testdata/libjpeg_pixels.py.
func checkJPEGs(t *testing.T, table []byte, read func(name string) ([]byte, error)) {
	t.Helper()
	d, count := newWholeJPEGDecoder(), 0
	for line := range strings.Lines(string(table)) {
		name, numbers, _ := strings.Cut(line, "\t")
		var scale, channels int
		var want uint32
		must(fmt.Sscan(numbers, &scale, &channels, &want))
		if got, err := d.pixels(must(read(name)), scale, channels); err != nil || crc32.ChecksumIEEE(got) != want {
			t.Errorf("%s at 1/%d in %d channels differs from libjpeg-turbo's pixels; error: %v", name, scale, channels, err)
		}
		count++
	}
	if t.Logf("%d decodings", count); count == 0 {
		t.Error("nothing was compared")
	}
}

func jpegKinds(t testing.TB) fs.FS {
	archive := must(zip.OpenReader("testdata/jpegs.zip"))
	t.Cleanup(func() { _ = archive.Close() })
	return archive
}

func TestEveryKindOfJPEGHasLibjpegsPixels(t *testing.T) {
	kinds := jpegKinds(t)
	checkJPEGs(t, must(fs.ReadFile(kinds, "libjpeg.tsv")), func(name string) ([]byte, error) { return fs.ReadFile(kinds, name) })
}

func TestPublicJPEGsHaveLibjpegsPixels(t *testing.T) {
	script := exec.CommandContext(t.Context(), expect.Env(t, "CNN_PYTHON"), "testdata/libjpeg_pixels.py")
	script.Stdin = strings.NewReader(strings.Join(slices.Concat(
		must(filepath.Glob(filepath.Join(expect.Env(t, "CNN_DATASETS"), "101_ObjectCategories/*/*.jpg"))),
		must(filepath.Glob(filepath.Join(expect.Env(t, "CNN_FORMATS"), "*/*.jpg"))),
		must(filepath.Glob(filepath.Join(expect.Env(t, "CNN_FORMATS"), "*/*.mpo"))),
	), "\n"))
	checkJPEGs(t, must(script.Output()), os.ReadFile)
}

func TestAJPEGIsWholeWithoutItsEndMarkerButNotWithoutItsPixels(t *testing.T) {
	kinds, d := jpegKinds(t), newWholeJPEGDecoder()
	for _, name := range must(fs.Glob(kinds, "*.jpg")) {
		file := must(fs.ReadFile(kinds, name))
		unmarked := file[: len(file)-2 : len(file)-2]
		for _, scale := range []int{1, 8} {
			want := slices.Clone(must(d.pixels(file, scale, 3)))
			wholes := [][]byte{append(unmarked, make([]byte, 100)...), append(file, "\xff\xd8 a trailer"...), unmarked}
			if strings.Contains(name, "arithmetic") {
				wholes = wholes[:2] // Nothing else tells it from a file that is cut off.
			}
			for _, whole := range wholes {
				if got, err := d.pixels(whole, scale, 3); !bytes.Equal(got, want) {
					t.Errorf("%s at 1/%d changes with its last %d bytes; error: %v", name, scale, len(whole)-len(unmarked), err)
				}
			}
			last := len(unmarked) - 1
			for length := last; length > 2; length -= 1 + (last-length)/8 {
				if _, err := d.pixels(file[:length], scale, 3); !errors.Is(err, io.ErrUnexpectedEOF) {
					t.Errorf("%s at 1/%d, cut from %d to %d bytes: %v", name, scale, len(file), length, err)
				}
			}
		}
	}
}

func TestASmallJPEGCostsNoAllocation(t *testing.T) {
	file, d := datatest.JPEG(datatest.Scene(1, 60, 40)), newWholeJPEGDecoder()
	expect.Equal(t, "allocations", testing.AllocsPerRun(10, func() { must(d.pixels(file, 2, 3)) }), 0)
}

// FuzzJPEG checks that no file panics, and that what one leaves in a decoder never shows in the next.
func FuzzJPEG(f *testing.F) {
	kinds, used := jpegKinds(f), newWholeJPEGDecoder()
	for i, name := range must(fs.Glob(kinds, "*.jpg")) {
		f.Add(must(fs.ReadFile(kinds, name)), uint8(i))
	}
	f.Fuzz(func(t *testing.T, file []byte, options uint8) {
		if h, err := jpeg.ReadHeader(file); err != nil || (h.Width+32)*(h.Height+32) > 1<<17 {
			return
		}
		scale, channels := 1<<(options%4), 1+int(options/4%2)*2
		want, wantErr := newWholeJPEGDecoder().pixels(file, scale, channels)
		if got, err := used.pixels(file, scale, channels); !bytes.Equal(got, want) || (err == nil) != (wantErr == nil) {
			t.Errorf("a new decoder and a used one differ; their errors are %v and %v", wantErr, err)
		}
	})
}

// BenchmarkDecodeJPEG decodes all files of a folder on one thread. bench/decoders.py sets it beside libjpeg-turbo.
func BenchmarkDecodeJPEG(b *testing.B) {
	var files [][]byte
	for _, path := range must(filepath.Glob(filepath.Join(expect.Env(b, "CNN_BENCH_JPEGS"), "*"))) {
		files = append(files, must(os.ReadFile(path)))
	}
	for i, colours := range []string{"grey", "rgb"} {
		for scale := 1; scale <= 8; scale *= 2 {
			b.Run(fmt.Sprint(colours, "/", scale), func(b *testing.B) {
				d := newWholeJPEGDecoder()
				must(d.pixels(files[0], scale, 1+2*i)) // Its buffers are made once, as the peer's are.
				for b.Loop() {
					for _, file := range files {
						must(d.pixels(file, scale, 1+2*i))
					}
				}
			})
		}
	}
}
