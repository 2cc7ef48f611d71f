package imaging

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/imaging/tiff"
)

// Pillow wrote each file from want.png, in three strips, and reads each back as that.
func TestBilevelTIFFsMatchPillow(t *testing.T) {
	want := must(decodeImage(must(os.ReadFile("testdata/fax/want.png"))))
	paths := must(filepath.Glob("testdata/fax/*.tif"))
	expect.Equal(t, "files", len(paths), 16)
	for _, path := range paths {
		got, err := decodeImage(must(os.ReadFile(path)))
		if err != nil {
			t.Errorf("%s: %v", path, err)
			continue
		}
		expect.Within(t, path, Pixels(got), Pixels(want), 0)
	}
}

// fixture is a file, and what another reader makes of it in a range.
type fixture struct {
	name       string
	file, want []byte
	range16    Range16
}

// fixtures reads an archive in which each file's comment names its PNG, and may give a range.
func fixtures(path string) (all []fixture) {
	content := must(os.ReadFile(path))
	archive := must(zip.NewReader(bytes.NewReader(content), int64(len(content))))
	for _, entry := range archive.File {
		if entry.Comment != "" {
			f, png := fixture{name: entry.Name, file: must(fs.ReadFile(archive, entry.Name))}, ""
			_, _ = fmt.Sscan(entry.Comment, &png, &f.range16.Black, &f.range16.White)
			f.want = must(fs.ReadFile(archive, png))
			all = append(all, f)
		}
	}
	return all
}

// check compares the picture at full size, both straight from the file and by way of an image.
func (f fixture) check(t *testing.T, tolerance float64) {
	t.Helper()
	want := must(decodeImage(f.want))
	target := Target{Width: want.Bounds().Dx(), Height: want.Bounds().Dy(), Channels: 3, Range16: f.range16}
	got, err := fitFile(target, f.file)
	if err != nil {
		t.Errorf("%s: %v", f.name, err)
		return
	}
	expect.Within(t, f.name, got, fitted(target, want), tolerance)
	img := must(decodeImage(f.file))
	expect.Equal(t, f.name, img.Bounds(), want.Bounds())
	expect.Within(t, f.name+", decoded first", fitted(target, img), got, min(tolerance, 1))
}

func TestTIFFsMatchOtherReaders(t *testing.T) {
	all := fixtures("testdata/tiffs.zip")
	if len(all) < 102 {
		t.Errorf("only %d files", len(all))
	}
	for _, f := range all {
		tolerance := 0.0
		switch kind, _, _ := strings.Cut(f.name, "-"); kind {
		case "jpeg":
			tolerance = 3
		case "grey", "rgb", "cmyk", "ycbcr": // Blending and converting round.
			tolerance = 1
		}
		f.check(t, tolerance)
	}
}

// The last bytes of some files are a directory, whose tags may be done without.
func TestACutOffTIFFIsNeverPassedAsWhole(t *testing.T) {
	for _, f := range fixtures("testdata/tiffs.zip") {
		whole := Pixels(must(decodeImage(f.file)))
		for _, percent := range []int{30, 60, 90} {
			if img, err := decodeImage(f.file[:len(f.file)*percent/100]); err == nil && !bytes.Equal(Pixels(img), whole) {
				t.Errorf("%s: %d%% of it gave another picture", f.name, percent)
			}
		}
	}
}

func TestATIFFThatIsNotReadSaysWhy(t *testing.T) {
	file := must(os.ReadFile("testdata/fax/group4-photometric0-fill1.tif"))
	file = bytes.Replace(file, []byte("\x03\x01\x03\x00\x01\x00\x00\x00\x04\x00"), []byte("\x03\x01\x03\x00\x01\x00\x00\x00\x98\x87"), 1)
	expect.Mentions(t, errorOf(decodeImage(file)), "TIFF", "JPEG 2000 compression", "convert")
}

// View would hide a panic, so this calls the package itself.
func FuzzTIFF(f *testing.F) {
	for _, fixture := range fixtures("testdata/tiffs.zip") {
		f.Add(fixture.file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		page, err := tiff.Open(file)
		if err != nil || page.Memory() > 1<<20 {
			return
		}
		blocks := jpegBlocks{decoder: jpegFormat.newDecoder()}
		if img, err := page.Decode(blocks.decode); err == nil {
			expect.Equal(t, "size", fmt.Sprint(img.Bounds().Dx(), img.Bounds().Dy()), fmt.Sprint(page.Width, page.Height))
			fitted(Target{Width: 2, Height: 2, Channels: 3, Range16: AnyRange}, img)
		}
	})
}
