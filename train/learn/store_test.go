package learn

import (
	"bytes"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer/stream"
)

func openTestStore(t *testing.T, dir string) *store {
	folder := must(openFolder(t.Context(), dir))
	t.Cleanup(func() { _ = folder.Close() })
	return must(openStore(t.Context(), dir, folder.journal))
}

func TestAnyLabelIsOneOrdinaryFolder(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	pieces := []string{"..", ".", "/", `\`, "%", "2F", "a", "é", "猫", " ", ":", "nul", "__MACOSX", "*", "~"}
	var arrivals []stream.Arrival
	labels := map[string]bool{}
	for i := range 300 {
		label := pieces[random.IntN(len(pieces))]
		for range random.IntN(4) {
			label += pieces[random.IntN(len(pieces))]
		}
		if clean, err := CleanLabel(label); err == nil {
			arrivals, labels[clean] = append(arrivals, arrival(label, stripe(0, i), time.Now())), true
		}
	}
	_, _, err := openTestStore(t, dir).put(t.Context(), arrivals)
	check(t, err)
	for _, image := range must(listImages(dir, nil)) {
		if !labels[image.label] || filepath.Dir(filepath.Dir(image.path)) != filepath.Join(dir, imagesFolder) {
			t.Errorf("%q lies at %s", image.label, image.path)
		}
	}
	if set := must(data.Open(filepath.Join(dir, imagesFolder))); set.Len() != len(arrivals) || len(set.Classes()) != len(labels) {
		t.Errorf("%d images of %d classes read back as %d of %d", len(arrivals), len(labels), set.Len(), len(set.Classes()))
	}
	for _, label := range []string{"", " \t", "a\x00b", "a\nb", "\xff", strings.Repeat("/", 86)} {
		_, err := CleanLabel(label)
		wantError(t, err, "label")
	}
	if label := must(CleanLabel(" cafe\u0301\r\n")); label != "café" {
		t.Errorf("got %q", label)
	}
}

func TestTheLatestLabelHoldsInAnyOrderAndAcrossRestarts(t *testing.T) {
	var resaved bytes.Buffer
	check(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&resaved, must(data.Decode(stripe(0, 0)))))
	for seed := range uint64(20) {
		dir, random, start := t.TempDir(), rand.New(rand.NewPCG(seed, 0)), time.Now().Add(-time.Hour)
		var arrivals []stream.Arrival
		for i, label := range []string{"emu", "cat", "dog", "cat", "dog", "emu"} {
			arrivals = append(arrivals, arrival(label, [][]byte{stripe(0, 0), resaved.Bytes()}[i%2], start.Add(time.Duration(i)*time.Second)))
		}
		arrivals = append(arrivals, arrivals...) // Each is delivered twice.
		random.Shuffle(len(arrivals), func(i, j int) { arrivals[i], arrivals[j] = arrivals[j], arrivals[i] })
		for batch := range slices.Chunk(arrivals, 1+random.IntN(5)) {
			_, _, err := openTestStore(t, dir).put(t.Context(), batch)
			check(t, err)
		}
		if files := must(filepath.Glob(filepath.Join(dir, "*", "*", "*"))); len(files) != 1 || filepath.Base(filepath.Dir(files[0])) != "emu" {
			t.Errorf("seed %d: the files are %q", seed, files)
		}
	}
}

func TestAWrongClockOrADeletedFileDoesNotStick(t *testing.T) {
	s := openTestStore(t, t.TempDir())
	for _, a := range []stream.Arrival{arrival("cat", stripe(0, 0), time.Now().AddDate(5, 0, 0)), arrival("dog", stripe(0, 0), time.Now())} {
		if _, changed, err := s.put(t.Context(), []stream.Arrival{a}); changed != 1 || err != nil {
			t.Fatalf("%s: %d changed, %v", a.Label, changed, err)
		}
	}
	check(t, os.RemoveAll(s.folder("dog")))
	_, _, err := s.put(t.Context(), []stream.Arrival{arrival("dog", stripe(0, 0), time.Now())})
	if check(t, err); len(must(os.ReadDir(s.folder("dog")))) != 1 {
		t.Error("the image was not stored again")
	}
}

func TestSixteenBitImagesThatShareTheirTopBytesAreNotOne(t *testing.T) {
	frame := func(low byte) []byte {
		picture := image.NewGray16(image.Rect(0, 0, 2, 1))
		copy(picture.Pix, []byte{0x70, low, 0x71, 0xff})
		var file bytes.Buffer
		check(t, png.Encode(&file, picture))
		return file.Bytes()
	}
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, imagesFolder, "old", "c2f0a92a7abc5658731dd2fa8dcf2281.png"), string(frame(1))) // named by its top bytes
	_, _, err := openTestStore(t, dir).put(t.Context(), []stream.Arrival{
		arrival("corrected", frame(1), time.Now()), arrival("warm", frame(2), time.Now()), arrival("hot", frame(3), time.Now()),
	})
	check(t, err)
	var labels []string
	for _, image := range must(listImages(dir, nil)) {
		labels = append(labels, image.label)
	}
	if slices.Sort(labels); !slices.Equal(labels, []string{"corrected", "hot", "warm"}) {
		t.Errorf("the images are %q", labels)
	}
}
