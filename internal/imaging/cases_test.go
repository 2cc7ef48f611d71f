package imaging

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/expect"
)

// Each file is of a kind that some decoders refuse, and all but one show the same picture.
func TestOrdinaryButUnusualFilesShowTheirPicture(t *testing.T) {
	paths := must(filepath.Glob("testdata/cases/*"))
	expect.Equal(t, "files", len(paths), 16)
	target := Target{Width: 64, Height: 64, Channels: 3}
	lossless := must(fitFile(target, must(os.ReadFile("testdata/cases/late-text-checksum.png"))))
	loss, _ := expect.Differences(must(fitFile(target, must(os.ReadFile("testdata/cases/control.jpg")))), lossless)
	if loss > 6 {
		t.Fatalf("the plain JPEG differs by %.1f levels on average", loss)
	}
	for _, path := range paths {
		name, file := filepath.Base(path), must(os.ReadFile(path))
		if name == "orientation-in-xmp.jpg" {
			expect.Equal(t, name, must(decodeImage(file)).Bounds().String(), "(0,0)-(96,64)")
			continue
		}
		want, allowed := slices.Clone(lossless), 0.0
		if strings.HasSuffix(name, ".jpg") || strings.HasPrefix(name, "jpeg") {
			allowed = 1.5 * loss
		}
		if strings.HasPrefix(name, "grey") {
			for pixel := want; len(pixel) > 0; pixel = pixel[3:] {
				level := uint8(luma(pixel[0], pixel[1], pixel[2]))
				pixel[0], pixel[1], pixel[2] = level, level, level
			}
		}
		got, err := fitFile(target, file)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if mean, _ := expect.Differences(got, want); mean > allowed {
			t.Errorf("%s: differs by %.1f levels on average", name, mean)
		}
	}
}
