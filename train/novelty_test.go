package train

import (
	"bytes"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/nn/onnx"
)

func TestEveryKindOfModelKnowsWhatItHasNotSeen(t *testing.T) {
	source := must(Fit(t.Context(), tinyNet(), patches(40, 1, "red", "green", "blue"), quickly()...))
	images, own, strangers := patches(40, 2, "red", "green"), patches(50, 3, "red", "green"), patches(30, 4, "blue")
	passes := map[string]int{}
	counting := Observe(Hooks{Working: func(task string, done, total int) {
		if done == total {
			passes[task]++
		}
	}})
	head := must(FineTune(t.Context(), source, images, Freeze(nn.Backbone), counting))
	if passes["Running the backbone"] != 1 || passes["Scoring"] != 1 || passes["Learning what is familiar"] != 0 || head.Novelty.HeldOut != images.Len() {
		t.Errorf("fitting a head made the passes %v, and %d images set its threshold", passes, head.Novelty.HeldOut)
	}
	var file bytes.Buffer
	check(t, head.Write(&file))
	models := map[string]*nn.Model{
		"head":         head,
		"no held-out":  must(FineTune(t.Context(), source, images, Freeze(nn.Backbone), HoldOut(0))),
		"upper layers": must(FineTune(t.Context(), source, images, Freeze(nn.None), Epochs(1))),
		"saved":        must(nn.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))),
		"int8":         must(nn.Quantize(t.Context(), head, images)),
		"onnx":         must(onnx.Decode(must(onnx.Encode(head)))),
	}
	backbone, features := must(NewBackbone(source, images)), Features{Classes: images.Classes(), Labels: setTargets(images).classes}
	check(t, backbone.Extract(t.Context(), images, func(_ string, row []float32) { features.Values = append(features.Values, row...) }))
	models["tree"] = must(backbone.Tree(t.Context(), features))

	for name, model := range models {
		unknown := func(images *data.Set) (count int) {
			for _, got := range predictions(t, model, images, infer.MinConfidence(0.01)) {
				if got.Unfamiliar != (got.Novelty > 1) || got.Unfamiliar != (got.Label == infer.Unknown) || got.Novelty <= 0 {
					t.Fatalf("%s predicts %+v", name, got)
				} else if got.Unfamiliar {
					count++
				}
			}
			return count
		}
		wrongly, rightly := unknown(own), unknown(strangers)
		if wrongly > 6 || rightly < strangers.Len() {
			t.Errorf("%s flags %d of its own %d images, and %d of %d strangers", name, wrongly, own.Len(), rightly, strangers.Len())
		}
		if scores := must(Evaluate(t.Context(), model, own)); scores.Unfamiliar != wrongly || scores.Thresholds[1].Answered != own.Len()-wrongly {
			t.Errorf("%s: evaluation finds %d unfamiliar and answers %+v, where prediction finds %d", name, scores.Unfamiliar, scores.Thresholds[1], wrongly)
		}
	}
	if got := predictions(t, head, strangers)[0]; !got.Unfamiliar || got.Abstained {
		t.Errorf("with no minimum confidence, a stranger gives %+v", got)
	}
}

func TestOneImageOfEachClassStillGivesNovelty(t *testing.T) {
	images := patches(1, 1, "red", "green")
	model := must(Fit(t.Context(), tinyNet(), images, quickly(HoldOut(0))...))
	if got := predictions(t, model, images)[0]; model.Novelty.HeldOut != 0 || got.Novelty == 0 || got.Unfamiliar {
		t.Errorf("a training image gives %+v", got)
	}
}
