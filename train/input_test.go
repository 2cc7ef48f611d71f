package train

import (
	"image"
	"image/color"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/nn/onnx"
)

// warmBars are 16-bit frames of a bar that is a little warmer than a noisy ground.
func warmBars(ground int) *data.Set {
	random := rand.New(rand.NewPCG(1, 2))
	var frames []image.Image
	var classes []string
	for i := range 120 {
		frame, place := image.NewGray16(image.Rect(0, 0, 16, 16)), 2+random.IntN(10)
		for pixel := range 16 * 16 {
			x, y := pixel%16, pixel/16
			value := ground + random.IntN(20)
			if along := [2]int{x, y}[i%2]; along >= place && along < place+3 {
				value += 100
			}
			frame.SetGray16(x, y, color.Gray16{uint16(value)})
		}
		frames, classes = append(frames, frame), append(classes, [2]string{"upright", "across"}[i%2])
	}
	return must(data.FromImages(frames, classes))
}

func TestSixteenBitRangeIsLearntAndStored(t *testing.T) {
	images := warmBars(200 << 8) // Every top byte is 200.
	model := must(Fit(t.Context(), nil, images, Set("arch", "tiny"), Epochs(20)))
	wantAccuracy(t, model, 0.95)

	path := filepath.Join(t.TempDir(), "model")
	check(t, model.Save(path+".zip"))
	check(t, onnx.Export(model, path+".onnx"))
	for _, stored := range []*nn.Model{must(nn.Load(path + ".zip")), must(onnx.Import(path + ".onnx"))} {
		if got := stored.Preprocess.Range16; got != model.Preprocess.Range16 {
			t.Errorf("the range %v was stored as %v", model.Preprocess.Range16, got)
		}
	}

	for ground, keeps := range map[int]bool{200<<8 + 3: true, 1000: false} {
		tuned := must(FineTune(t.Context(), model, warmBars(ground), Freeze(nn.Backbone)))
		wantAccuracy(t, tuned, 0.95)
		if got := tuned.Preprocess.Range16; (got == model.Preprocess.Range16) != keeps {
			t.Errorf("on a ground of %d, the range went from %v to %v", ground, model.Preprocess.Range16, got)
		}
	}
}

func TestPicturesAreInvertedOnlyWhenAsked(t *testing.T) {
	var frames []image.Image
	var classes []string
	for i := range 40 { // grey marks on a black ground
		frame := image.NewGray(image.Rect(0, 0, 16, 16))
		frame.SetGray(4+i%2*6, 3+i/4, color.Gray{uint8(200 + i)})
		frames, classes = append(frames, frame), append(classes, [2]string{"left", "right"}[i%2])
	}
	images := must(data.FromImages(frames, classes))
	ask, brief := Set("light-on-dark", true), Epochs(1)
	plain, asked := must(Fit(t.Context(), tinyNet(), images, brief)), must(Fit(t.Context(), tinyNet(), images, brief, ask))
	for name, c := range map[string]struct {
		model *nn.Model
		want  bool
	}{
		"a new model":              {plain, false},
		"a new model that asks":    {asked, true},
		"a fine-tune of that":      {must(FineTune(t.Context(), asked, images, brief)), false},
		"a fine-tune that asks":    {must(FineTune(t.Context(), plain, images, brief, ask)), true},
		"a backbone of one asking": {must(NewBackbone(asked, images)).from, false},
	} {
		if c.model.Preprocess.LightOnDark != c.want {
			t.Errorf("%s: LightOnDark is %v", name, !c.want)
		}
	}
	if recorded := string(plain.History[0].Settings); strings.Contains(recorded, "light-on-dark") {
		t.Errorf("older checkpoints would not match the settings %s", recorded)
	}
}

// Small classes of damaged files can be most of the sample, and little of the set.
func TestAnUnreadableSampleHasNoNeighbourAccuracy(t *testing.T) {
	damaged := func() ([]byte, error) { return []byte("no image"), nil }
	images := must(data.New([]data.Example{{Class: "a", Read: damaged}, {Class: "b", Read: damaged}}))
	if accuracy, err := neighbourAccuracy(t.Context(), images, data.Range16{}); accuracy != 0 || err != nil {
		t.Errorf("got %g and %v", accuracy, err)
	}
}
