package train

import (
	"slices"
	"time"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/nn"
)

// This file decides which layers of a pretrained model learn.

// autoFreeze is the value of freeze that leaves the choice between the head alone and the upper layers to the
// training images. It is replaced as soon as that is made.
const autoFreeze = "auto"

// plentyOfImages is the number from which the lowest layers have something to gain too.
const plentyOfImages = 20_000

// suggestDepth picks auto where the head alone may well be best, unless a setting asks for the loop over epochs.
func (r *run) suggestDepth() {
	wantsLoop := len(r.stages) > 0 || slices.ContainsFunc(loopSettings, func(name string) bool {
		return r.given[name] && name != "time" && name != "batch"
	})
	if (r.choseSource || hasLayerNorm(r.model)) && !wantsLoop && !r.gainsColour {
		suggest(r.settings, "freeze", &r.freeze, autoFreeze)
	} else {
		suggest(r.settings, "freeze", &r.freeze, r.lowerLayers())
	}
	if r.freeze == autoFreeze && r.state.HeadFitted { // A [Backbone] did that, and its caller compares the models.
		r.freeze = r.lowerLayers()
	}
}

// settleDepth replaces auto where the answer is known already: from a checkpoint, or because the images are
// too few to show a gain.
func (r *run) settleDepth() error {
	const fewest, fewestOfAClass = 200, 10
	switch count := r.images.train.Len(); {
	case r.freeze != autoFreeze:
	case r.state.Trial != nil:
		r.freeze = r.lowerLayers()
	case r.state.HeadFitted || count < max(fewest, fewestOfAClass*len(r.model.Labels)):
		r.stopAtHead()
	}
	return r.applyFreeze()
}

// stopAtHead ends the run with the head, whatever augmentation was asked for the loop.
func (r *run) stopAtHead() { r.freeze, r.augment, r.stages = nn.Backbone, "none", nil }

// chooseDepth replaces auto once the head is fitted. The upper layers go on trial if the head makes enough
// mistakes for a gain to show, and if the time is worth it.
func (r *run) chooseDepth(v crossValidation) error {
	const fewestMistakes, poor = 20, 0.3
	score := &headScore{}
	for i, row := range v.firstFold {
		if v.wrong[row] {
			score.Wrong = append(score.Wrong, i)
		}
	}
	if r.model.MultiLabel && len(v.sample.labels) > 0 {
		count := len(v.firstFold)
		_, score.MeanAveragePrecision = labelSample{v.sample.logits[:count*len(r.model.Labels)], v.sample.labels[:count]}.averagePrecisions()
	}
	epochs, patience := r.epochs, r.patience()
	if r.clockEndsRun() {
		epochs = 2
	} else if hasLayerNorm(r.model) { // The fewer its mistakes, the less likely that such a head is bettered.
		patience = time.Duration(float64(patience) * min(v.errorRate*v.errorRate/(poor*poor), 1))
	} else {
		patience *= 4
	}
	lower := r.lowerLayers()
	takes := r.loopTime(lower, r.images.train.Len()-len(v.firstFold), epochs)
	worthwhile, err := fromRank0(r.ranks, len(score.Wrong) >= fewestMistakes && takes <= patience)
	if err != nil {
		return err
	}
	if len(v.wrong) > 0 {
		r.hooks.notef("In cross-validation on the training images, the head gets %.1f%% of a class right on average.", 100*(1-v.errorRate))
	}
	if !worthwhile {
		if len(score.Wrong) >= fewestMistakes {
			r.hooks.notef("The upper layers would add %s, most likely for little; set epochs to train them anyway.", quote.About(takes))
		}
		r.stopAtHead()
		return nil
	}
	if r.clockEndsRun() {
		takes = r.time - r.elapsed()
	}
	r.hooks.notef("The upper layers will learn too, for %s. They are kept if they beat the head on %d training images that are set aside.",
		quote.About(takes), len(v.firstFold))
	if r.trial.fallback, err = r.model.Clone(); err != nil {
		return err
	}
	v.withoutFirstFold()
	r.freeze, r.state.Trial = lower, score
	return nil
}

// lowerLayers names the layer through which to freeze when the upper ones learn.
func (r *run) lowerLayers() string {
	if r.gainsColour || r.images.train.Len() >= plentyOfImages {
		return nn.None
	}
	return lowerStages(r.model)
}

// lowerStages names the layer through which to freeze so that the stages above it cost about a billion
// multiplications an image. A stage starts where the picture shrinks, or in a transformer after a residual block.
func lowerStages(model *nn.Model) string {
	const affordable = 1e9
	steps, through := graph.Layers(model), nn.None
	height, cost, amongTokens := model.Input().H, graph.Multiplications(model, 0), false
	for i, step := range steps {
		if cost <= affordable {
			break
		}
		_, makesTokens := step.Op.(graph.Tokens)
		amongTokens = amongTokens || makesTokens
		if afterBlock := amongTokens && i > 0 && steps[i-1].Op == (graph.Add{}); !afterBlock && (step.Shape.H == 1 || step.Shape.H >= height) {
			continue
		}
		height = step.Shape.H
		if i > 0 && slices.ContainsFunc(steps[i:], func(s graph.Node) bool { return s.Op.Traits().Has(graph.Projects | graph.Slides) }) {
			through, cost = steps[i-1].Name, graph.Multiplications(model, i)
		}
	}
	return through
}
