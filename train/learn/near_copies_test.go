package learn

import (
	"bytes"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/nn"
)

// teachScenes stores pictures of noise under arbitrary labels, each saved once at every quality.
func teachScenes(t *testing.T, l *Learner, first, count int, qualities ...int) {
	var images []stream.Arrival
	for scene := first; scene < first+count; scene++ {
		random, picture := rand.New(rand.NewPCG(uint64(scene), 0)), image.NewGray(image.Rect(0, 0, 16, 16))
		for i := range picture.Pix {
			picture.Pix[i] = uint8(random.Uint32())
		}
		for _, quality := range qualities {
			var file bytes.Buffer
			check(t, jpeg.Encode(&file, picture, &jpeg.Options{Quality: quality}))
			images = append(images, arrival([]string{"cat", "dog"}[scene%2], file.Bytes(), time.Now()))
		}
	}
	must(l.Store(t.Context(), images))
}

func TestNearCopiesFlatterNoBuild(t *testing.T) {
	l := openLearner(t, Config{})
	teachScenes(t, l, 0, 150, 80, 85, 90, 95)
	for _, kind := range []Kind{Tree, MLP} { // Both can learn the scenes by heart.
		if b := build(t, l, kind); b.Accuracy == nil || *b.Accuracy > 0.75 || b.HeldOutImages < 80 || b.HeldOutImages%4 != 0 {
			t.Fatalf("arbitrary labels should score chance on a fifth of the scenes, but the build is %+v", b)
		}
	}
}

func TestNearCopiesOfWhatTheBestTrainedOnAreNotScored(t *testing.T) {
	teacher := openLearner(t, Config{Rules: Rules{HoldOut: 0.1, MinHeldOut: 1}})
	teachScenes(t, teacher, 0, 100, 80)
	taught := build(t, teacher, Linear)
	l := openLearner(t, Config{})
	teachScenes(t, l, 0, 100, 90, 95)
	check(t, l.SetBaseline(t.Context(), must(nn.Load(filepath.Join(teacher.config.Dir, taught.File)))))
	for _, b := range []Build{best(t, l), build(t, l, Linear)} {
		if b.HeldOutImages != 2*taught.HeldOutImages { // Both copies of each of those are held out here, and nothing else counts.
			t.Errorf("the %s was scored on %d images, and only %d scenes are new to the best", b.Kind, b.HeldOutImages, taught.HeldOutImages)
		}
	}
}
