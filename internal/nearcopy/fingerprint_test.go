package nearcopy

import (
	"image"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/imaging"
)

func fingerprintsOf(t *testing.T, img image.Image) (prints []Fingerprint) {
	t.Helper()
	expect.NoError(t, imaging.ViewImage(img, imaging.FullSize, func(pic *imaging.Picture) {
		r := new(imaging.Resizer)
		prints = Fingerprints(r, pic, NewThumbnail(r, pic))
	}))
	return prints
}

// Models store fingerprints, so these values must never change.
func TestFingerprintsAreStable(t *testing.T) {
	expect.Equal(t, "fingerprints", fingerprintsOf(t, datatest.Texture(1)), []Fingerprint{
		{[8]uint32{3064843076, 3200955845, 3691483344, 715831440, 2487796692, 2621601254, 3295583632, 3701649968}, 0, 38, false, [2]int8{}},
		{[8]uint32{406857563, 3974456635, 3672850437, 2443264689, 4171976906, 2630568880, 3494597585, 3991601935}, 0, 38, true, [2]int8{}},
	})
	expect.Equal(t, "class", ClassTag("a"), 28251)
	f := Fingerprint{Words: [8]uint32{0x04030201}, Class: 0x0605, Tolerance: 7, Disc: true, Chroma: [2]int8{8, -1}}
	expect.Equal(t, "encoded", f.Encode(), [EncodedBytes]byte{1, 2, 3, 4, 32: 5, 6, 7, 1, 8, 255})
	expect.Equal(t, "decoded", Decode(f.Encode()), f)
}

func TestTheIndexFindsAMirroredCopyAndNoOther(t *testing.T) {
	var prints []Fingerprint
	for seed := range uint64(40) {
		prints = append(prints, fingerprintsOf(t, datatest.Texture(seed))[0])
	}
	mirrored, index := datatest.Texture(7), NewIndex(prints)
	for row := range slices.Chunk(mirrored.Pix, mirrored.Stride) {
		slices.Reverse(row)
	}
	expect.Equal(t, "a mirrored copy", index.Originals(&fingerprintsOf(t, mirrored)[0], -1), []int{7})
	expect.Equal(t, "another picture", index.Originals(&fingerprintsOf(t, datatest.Texture(99))[0], -1), nil)
}
