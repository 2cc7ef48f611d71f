package dataset

import (
	"bytes"
	"cmp"
	"image"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/imaging"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// loaded is a data set less the images that cannot be read, which are among its skipped ones.
type loaded struct {
	Contents
	pixels [][]uint8 // of each entry
}

func load(t *testing.T, path string) (set loaded) {
	t.Helper()
	found, err := Open(t.Context(), path)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, found.Close()) })
	set.Skipped, set.Archive = found.Skipped, found.Archive
	for _, e := range found.Entries {
		if img, err := imageOf(e); err != nil {
			set.Skipped = append(set.Skipped, Skip(e.Name, err))
		} else {
			set.Entries, set.pixels = append(set.Entries, e), append(set.pixels, imaging.Pixels(img))
		}
	}
	return set
}

func imageOf(e Entry) (image.Image, error) {
	if e.Image != nil {
		return e.Image, nil
	}
	file, err := e.Read()
	if err != nil {
		return nil, err
	}
	img, _, err := image.Decode(bytes.NewReader(file))
	return img, err
}

func (e Entry) partAndLabels() string {
	return string(cmp.Or(e.Part, Train)) + ":" + strings.Join(e.Labels, "+")
}

func partsAndLabels(set loaded) string {
	var words []string
	for _, e := range set.Entries {
		words = append(words, e.partAndLabels())
	}
	return strings.Join(words, " ")
}

func (set loaded) labels() []string { return slices.Sorted(maps.Keys(labelsOf(set.Entries))) }

// openError opens a path that should be refused, and says why it is.
func openError(t *testing.T, path string) error {
	_, err := Open(t.Context(), path)
	return Named(path, err)
}
