package imaging

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cnn/cnn/internal/expect"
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
