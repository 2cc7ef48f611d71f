package heif

import (
	"archive/zip"
	"bytes"
	"image"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/imaging/heif"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func files() map[string][]byte {
	content, all := must(os.ReadFile("testdata/files.zip")), map[string][]byte{}
	archive := must(zip.NewReader(bytes.NewReader(content), int64(len(content))))
	for _, entry := range archive.File {
		all[entry.Name] = must(fs.ReadFile(archive, entry.Name))
	}
	return all
}

func decode(file []byte) (img image.Image, err error) {
	err = imaging.View(file, imaging.FullSize, func(pic *imaging.Picture) { img = pic.Image() })
	return img, err
}

func TestPicturesMatchTheSystemsLibraries(t *testing.T) {
	all := files()
	expect.Equal(t, "files", len(all), 2*37)
	for name, file := range all {
		if path.Ext(name) == ".png" {
			continue
		}
		got, err := decode(file)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		want := must(decode(all[name+".png"]))
		if got.Bounds() != want.Bounds() {
			t.Errorf("%s: the size is %v, not %v", name, got.Bounds(), want.Bounds())
			continue
		}
		expect.Within(t, name, imaging.Pixels(got), imaging.Pixels(want), tolerance(name))
	}
}

// tolerance allows for subsampled chroma, which one build of a library repeats and another interpolates.
// The scene changes by 8 levels a pixel, and a wrong turn, matrix or range costs 20 or more.
func tolerance(name string) float64 {
	for _, exact := range []string{"grey", "444", "422", "rgb", "grid", "cropped", "alpha.heic", "video-range-709"} {
		if strings.HasPrefix(name, exact) {
			return 1
		}
	}
	return 10
}

func TestACutOffOrBlankedFileIsRefused(t *testing.T) {
	all := files()
	for _, name := range []string{"alpha.heic", "grid-alpha.heic", "alpha.avif", "10-bit-3.avif"} {
		file := all[name]
		for _, length := range []int{40, len(file) / 2, len(file) - 20} {
			_, err := decode(file[:length])
			expect.Mentions(t, err, "cut off")
		}
		clear(file[bytes.Index(file, []byte("mdat"))+4:])
		_, err := decode(file)
		expect.Mentions(t, err, "damaged")
	}
}

func TestADecoderKeepsToItsMemory(t *testing.T) {
	file := files()["444.avif"]
	_, err := start("avif", 8<<20)(file, image.Pt(45, 31))
	expect.NoError(t, err)
	_, err = start("avif", 1792<<10)(file, image.Pt(45, 31))
	expect.Equal(t, "error", err, errRefused)
}

func TestWithoutThisPackageTheErrorNamesIt(t *testing.T) {
	imaging.StartHEIF = nil
	defer func() { imaging.StartHEIF = start }()
	_, err := decode(files()["444.heic"])
	expect.Mentions(t, err, "HEIC", `import _ "github.com/cnn/cnn/data/heif"`)
}

// View would hide a panic, so this calls the container's package itself. A blank picture stands in for the libraries'.
func FuzzContainer(f *testing.F) {
	for name, file := range files() {
		if path.Ext(name) != ".png" {
			f.Add(file)
		}
	}
	blank := func(string, int64) heif.Library {
		return func(_ []byte, size image.Point) (*image.RGBA, error) {
			return image.NewRGBA(image.Rectangle{Max: size}), nil
		}
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		opened, err := heif.Open(file)
		if err != nil || opened.Memory() > 20<<20 {
			return
		}
		if img, err := opened.Decode(blank); err == nil && (img.Bounds() != opened.Crop || img.Bounds().Empty()) {
			t.Errorf("the picture is %v, and its header says %v", img.Bounds(), opened.Crop)
		}
	})
}
