package imaging

import (
	"testing"

	"github.com/cnn/cnn/internal/expect"
)

func TestOrientationComesFromEXIFOrElseXMP(t *testing.T) {
	const attribute = `<rdf:Description tiff:Make="x" tiff:Orientation="8"/>`
	for name, c := range map[string]struct {
		exif, xmp string
		want      uint16
	}{
		"neither":             {"", "", 1},
		"EXIF":                {string(orientationTag(6)), "", 6},
		"EXIF with its mark":  {"Exif\x00\x00" + string(orientationTag(3)), "", 3},
		"EXIF before XMP":     {string(orientationTag(1)), attribute, 1},
		"broken EXIF":         {string(orientationTag(6)[:18]), attribute, 8},
		"an element":          {"", "<tiff:Orientation>\n 5</tiff:Orientation>", 5},
		"single quotes":       {"", "tiff:Orientation = '2'", 2},
		"XMP that is cut off": {"", `tiff:Orientation="`, 1},
	} {
		exif, xmp := []byte(c.exif), []byte(c.xmp)
		expect.Equal(t, name, orientationOf(exif, xmp), exifOrientations[c.want])
		expect.Equal(t, name+", allocations", testing.AllocsPerRun(1, func() { orientationOf(exif, xmp) }), 0)
	}
}
