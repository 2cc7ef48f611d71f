package train

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

func TestSwappedLabelsAreTheFirstSuspects(t *testing.T) {
	const swaps = 25
	digits, _ := must(sample.Digits()).PerClass(2*swaps, 1)
	random := rand.New(rand.NewPCG(1, 1))
	swapped := random.Perm(digits.Len())[:swaps]
	images := relabelled(digits, func(i int, example *data.Example) {
		if slices.Contains(swapped, i) {
			example.Class = digits.Classes()[(digits.Label(i)+1+random.IntN(9))%10]
		}
	})
	source := must(zoo.Open(t.Context(), "zoo/lenet5"))
	for name, judge := range map[string]*nn.Model{"source": source, "tuned": must(FineTune(t.Context(), source, images, HoldOut(0), Epochs(10)))} {
		suspects := must(FindSuspects(t.Context(), []*nn.Model{judge}, must(images.Prepare(t.Context(), judge.Preprocess, data.PrepareConfig{}))))
		found := 0
		for _, suspect := range suspects[:min(swaps, len(suspects))] {
			if suspect.LooksLike == digits.Classes()[digits.Label(suspect.Index)] && slices.Contains(swapped, suspect.Index) {
				found++
			}
		}
		if found < swaps*8/10 {
			t.Errorf("the %s model finds %d of %d, with their true classes", name, found, swaps)
		}
	}
}
