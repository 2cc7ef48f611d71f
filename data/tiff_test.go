package data

import (
	"os"
	"path/filepath"
	"testing"
)

// Pillow wrote each file from want.png, in three strips, and reads each back as that.
func TestBilevelTIFFsMatchPillow(t *testing.T) {
	want := must(Decode(must(os.ReadFile("testdata/fax/want.png"))))
	paths := must(filepath.Glob("testdata/fax/*.tif"))
	equal(t, "files", len(paths), 16)
	for _, path := range paths {
		got, err := Decode(must(os.ReadFile(path)))
		if err != nil {
			t.Errorf("%s: %v", path, err)
			continue
		}
		within(t, path, Pixels(got), Pixels(want), 0)
	}
}
