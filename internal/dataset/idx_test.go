package dataset

import (
	"bytes"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

func TestBadIDXFilesSayWhy(t *testing.T) {
	for why, content := range map[string]datatest.Files{
		"cut off":           {"a-images-idx3-ubyte": datatest.IDXImages(2)[:20]},
		"3 images, but":     {"a-images-idx3-ubyte": datatest.IDXImages(3)},
		"must end in .gz":   {"a-images-idx3-ubyte": datatest.Gzipped(datatest.IDXImages(2))},
		"limit of 2 GiB":    {"a-images-idx3-ubyte": datatest.IDX([]uint32{1 << 31, 1 << 31, 1 << 31})},
		"needs its partner": {},
		"more than one":     {"a-images-idx3-ubyte": datatest.IDXImages(2), "b-images-idx3-ubyte": datatest.IDXImages(2)},
	} {
		expect.Mentions(t, openError(t, content.And(datatest.Files{"a-labels-idx1-ubyte": datatest.IDXLabels(1, 2)}).Write(t)), why)
	}
}

func FuzzIDX(f *testing.F) {
	f.Add(datatest.IDXImages(2))
	f.Add(datatest.IDX([]uint32{60000, 28, 28}, 1, 2, 3))
	f.Fuzz(func(t *testing.T, file []byte) {
		if rows, shape, err := readIDX(bytes.NewReader(file), 3); err == nil {
			expect.Equal(t, "pixels", bytes.Join(rows, nil), file[16:][:shape[0]*shape[1]*shape[2]])
		}
	})
}
