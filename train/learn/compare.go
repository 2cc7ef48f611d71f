package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// comparison sets candidates against the best so far, on the held-out images that none has trained on.
type comparison struct {
	images     []example
	trusted    labelling   // the labels when the best was built
	references []example   // each with the label to check it by; see [round.references]
	best       scoredModel // has no id if there is none
	candidates []scoredModel

	byAccuracy bool
	rules      Rules
	minRate    float64
}

type scoredModel struct {
	id      string
	kind    Kind
	classes []string
	scores
}

// scores are a model's scores by the labels as they are now, by the trusted ones, and on the references.
type scores struct {
	now, then, reference *train.Evaluation
	novelty              []float32 // of the images of now
	rate                 float64   // images a second; 0 unless there is a least rate
}

func (r *round) newComparison(ctx context.Context) (*comparison, error) {
	c := &comparison{images: r.prints.unseenBy(r.config.From, r.heldOut), byAccuracy: r.config.ByAccuracy, rules: r.config.Rules, minRate: r.config.MinRate}
	pointer, err := infer.ReadPointer(r.config.Dir)
	if err != nil || pointer.Best == "" {
		return c, err
	}
	best, err := nn.Load(infer.BuildPath(r.config.Dir, pointer.Best))
	if err != nil {
		return nil, fmt.Errorf("the best model: %w; choose another with cnn models --promote", err)
	}
	if c.trusted, err = r.folder.journal.labellingOf(ctx, pointer.Best); err != nil {
		return nil, err
	}
	c.images, c.best = r.prints.unseenBy(best, c.images), scoredModel{id: pointer.Best, classes: best.Labels}
	if c.references, err = r.references(ctx, c, best); err != nil {
		return nil, err
	}
	c.best.scores, err = r.evaluate(ctx, c, best)
	return c, err
}

func (r *round) evaluate(ctx context.Context, c *comparison, model *nn.Model) (scores, error) {
	predicted, novelty, err := r.classify(ctx, model, slices.Concat(c.images, c.references))
	if err != nil {
		return scores{}, err
	}
	var now, then struct{ truth, predicted []string }
	var own []float32
	for i, e := range c.images {
		if r.has(e.label) {
			now.truth, now.predicted = append(now.truth, e.label), append(now.predicted, predicted[i])
			if novelty != nil && novelty[i] > 0 { // An image that the model refuses has none.
				own = append(own, novelty[i])
			}
		}
		if label, found := c.trusted[e.id]; found {
			then.truth, then.predicted = append(then.truth, label), append(then.predicted, predicted[i])
		}
	}
	var reference []string
	for _, e := range c.references {
		reference = append(reference, e.label)
	}
	rate, err := r.rateOf(model)
	return scores{
		train.Score(now.truth, now.predicted), train.Score(then.truth, then.predicted), train.Score(reference, predicted[len(c.images):]), own, rate,
	}, err
}

func (c *comparison) score(e *train.Evaluation) float64 {
	if c.byAccuracy {
		return e.Accuracy
	}
	return e.F1
}

// referenceSlack is how much less accurate than the best a candidate may be on the references, which
// flatter the best: it has trained on them, or gave them their labels.
const referenceSlack = 0.1

// objection says why a candidate may not replace the best and what would satisfy that, or is nil.
func (c *comparison) objection(candidate scoredModel) error {
	if err := c.tooSlow(candidate); err != nil {
		return err
	}
	lost, gained := without(c.best.classes, candidate.classes), without(candidate.classes, c.best.classes)
	var unproven []string // old classes, for which the references must vouch
	for _, class := range candidate.classes {
		switch images := heldOutOf(candidate.now, class); {
		case images >= c.rules.MinHeldOut:
		case len(gained) > 0 && heldOutOf(candidate.reference, class) >= c.rules.MinHeldOut:
			unproven = append(unproven, class)
		default:
			return fmt.Errorf("class %q has %d held-out images that no model has trained on, and needs %d; send about %d new images of it, or lower --min-held-out",
				class, images, c.rules.MinHeldOut, c.rules.ImagesWanted(Class{Train: c.rules.MinImages, HeldOut: images}))
		}
	}
	if c.best.id == "" {
		return nil
	}
	if len(lost) > 0 && len(lost) < len(c.best.classes) { // A model of quite other classes has nothing to lose.
		return fmt.Errorf("it lacks %d of the best's classes, such as %q; send images of each until it has %d to train on and %d held out, "+
			"or drop them with cnn models --promote", len(lost), lost[0], c.rules.MinImages, c.rules.MinHeldOut)
	}
	if own, best := c.score(candidate.now), c.score(c.best.now); own <= best-c.allowance() {
		needed := "higher"
		if c.allowance() > 0 {
			needed = fmt.Sprintf("over %.2f%%, though the best is too slow", 100*(best-c.allowance()))
		}
		return fmt.Errorf("it scores %.2f%% and the best %.2f%%; it must score %s, so send images of the sort that the best gets wrong", 100*own, 100*best, needed)
	}
	own, best, slack := c.score(candidate.then), c.score(c.best.then), c.allowance()
	if len(gained) > 0 {
		slack += 2 * standardError(best, c.best.then.Images)
	}
	if own < best-slack {
		return fmt.Errorf("by the labels at the last promotion it scores %.2f%% and the best %.2f%%, and it needs %.2f%%; %s",
			100*own, 100*best, 100*(best-slack), correctOrPromote)
	}
	if err := contradiction(candidate.reference); err != nil {
		return err
	}
	if own, least := candidate.reference.Accuracy, c.best.reference.Accuracy-referenceSlack; len(unproven) > 0 && own < least {
		return fmt.Errorf("it gets %.2f%% of the best's old images right, and needs %.2f%%; for a fair comparison, send about %d new images each of %s",
			100*own, 100*least, c.rules.ImagesWanted(Class{Train: c.rules.MinImages}), quote.Some(unproven, 5))
	}
	return nil
}

const correctOrPromote = "correct the labels sent since, or if they are right, use cnn models --promote"

// standardError is that of a share measured on so many images. On old images a new class can only
// be a wrong answer, so without some slack a class would be kept out by chance or by being new.
func standardError(share float64, images int) float64 {
	n := float64(images)
	share = (share*n + 1) / (n + 2) // A perfect score is not a certain one.
	return math.Sqrt(share * (1 - share) / (n + 2))
}

func heldOutOf(e *train.Evaluation, class string) int {
	if i := slices.IndexFunc(e.PerClass, func(score train.ClassScore) bool { return score.Class == class }); i >= 0 {
		return e.PerClass[i].Images
	}
	return 0
}

func without(classes, others []string) []string {
	return slices.DeleteFunc(slices.Clone(classes), func(class string) bool { return slices.Contains(others, class) })
}

// winner is the best of the candidates that meet no objection, and the simpler of two that tie.
func (c *comparison) winner() (winner scoredModel) {
	for _, candidate := range c.candidates {
		if c.objection(candidate) == nil && (winner.id == "" || c.score(candidate.now) > c.score(winner.now)) {
			winner = candidate
		}
	}
	return winner
}

// promote moves the pointer to the winner, and logs what became of each candidate.
func (r *round) promote(ctx context.Context, c *comparison) error {
	winner := c.winner()
	var overruled error
	err := r.folder.update(func(p *infer.Pointer) error {
		switch {
		case p.Pinned:
			overruled = errors.New("the best is pinned; cnn models --unpin lets the next build replace it")
		case p.Best != c.best.id:
			overruled = errors.New("a person chose another best during the build; build again to compare with that")
		case winner.id != "":
			setBest(p, winner.id)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, candidate := range c.candidates {
		objection, outcome := cmp.Or(c.objection(candidate), overruled), "promoted"
		if objection == nil && candidate.id != winner.id {
			objection = fmt.Errorf("the %s is as good or better", winner.kind)
		}
		if objection != nil {
			outcome = "not promoted: " + objection.Error()
		} else {
			r.metrics.promotions.Inc()
		}
		r.config.Log.Info("judged", "kind", candidate.kind, "id", candidate.id, "outcome", outcome)
		err = errors.Join(err, r.folder.journal.setOutcome(context.WithoutCancel(ctx), candidate.id, outcome))
	}
	return err
}
