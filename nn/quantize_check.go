package nn

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/classname"
)

// fewClasses is the most classes for which calibration must show each one. A model with more, such
// as ImageNet's, is often used for a part of them, and this many give its ranges enough variety.
const fewClasses = 10

// Agreement compares a quantized model with its source, on the images that set its ranges.
type Agreement struct {
	Images  int `json:"images"`
	Same    int `json:"same"`            // the images for which both give one answer
	Classes int `json:"classes"`         // the classes that the source finds in them
	InFloat int `json:"layers_in_float"` // those that could have been in int8, and are not
}

// answer is a model's class for an image, with its margin.
type answer struct {
	class            int
	margin           float32
	likeliest, rival int     // the first two, by their logits
	lead             float32 // of the one over the other

	probabilities []float32 // only of a multi-label model
}

// margin is the lead of a class's probability over the best of the others, or over a recall threshold
// where that decides. It is below 0 if the class is not the answer.
func (m *Model) margin(probabilities []float32, class int) float32 {
	var rival float32
	for other, probability := range probabilities {
		if other != class {
			rival = max(rival, probability)
		}
	}
	lead, own := probabilities[class]-rival, float32(-1)
	for _, each := range m.Recall {
		place := slices.Index(m.Labels, each.Class)
		beyond := (probabilities[place] - each.Threshold) / (probabilities[place] + each.Threshold) // A threshold may be tiny.
		if place == class {
			own = beyond
		} else {
			lead = min(lead, -beyond)
		}
	}
	return max(lead, own)
}

func (m *Model) answers(plan *backend.Runner, images batches) (answers []answer, err error) {
	err = m.classify(plan, images, func(logits, probabilities []float32) {
		if m.MultiLabel {
			answers = append(answers, m.labelAnswer(logits, probabilities))
			return
		}
		class, likeliest, rival := m.Answer(probabilities), m.OutputKind().Answer(logits), -1
		for other, logit := range logits {
			if other != likeliest && (rival < 0 || logit > logits[rival]) {
				rival = other
			}
		}
		rival = max(rival, 0)
		answers = append(answers, answer{class, m.margin(probabilities, class), likeliest, rival, logits[likeliest] - logits[rival], nil})
	})
	return answers, err
}

// classify lends each image's logits and probabilities to visit, in order.
func (m *Model) classify(plan *backend.Runner, images batches, visit func(logits, probabilities []float32)) error {
	probabilities := make([]float32, len(m.Labels))
	for batch, err := range images {
		if err != nil {
			return err
		}
		err = plan.Each(batch.Images, func(_ int, logits []float32) {
			m.OutputKind().Probabilities(probabilities, logits, m.Temperature)
			visit(logits, probabilities)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// comparison has a row for each class, about the images that the source model gives that class.
type comparison []classComparison

type classComparison struct {
	label                 string
	images, changed       int
	margin, changedMargin float32 // sums, so that a near tie that tips over counts for little
	drift                 float32 // the sum of the margins' absolute changes

	// These are of the images whose [answer] has this class, so that each image is in one row.
	answers, same       int
	lead, squaredChange float64 // the sums of the leads, and of the squares of their changes
}

// add takes the class's margin on one image, before and now.
func (row *classComparison) add(before, now float32, changed bool) {
	row.images, row.margin, row.drift = row.images+1, row.margin+before, row.drift+max(now-before, before-now)
	if changed {
		row.changed, row.changedMargin = row.changed+1, row.changedMargin+before
	}
}

// addClass is [comparison.addLabels] for a model that gives one class.
func (c comparison) addClass(m *Model, old answer, logits, probabilities []float32) (lead float32, same bool) {
	now := m.margin(probabilities, old.class)
	changed := now <= 0 && now < old.margin || m.Answer(probabilities) != old.class
	c[old.class].add(old.margin, now, changed)
	return logits[old.likeliest] - logits[old.rival], !changed
}

// compareWith runs the quantized model m on the images for which its source gave the answers before.
func (m *Model) compareWith(before []answer, images batches) (comparison, error) {
	g, err := m.checkedGraph()
	if err != nil {
		return nil, err
	}
	plan, err := device.CPU.NewInference(g, checkedPlan)
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	rows := make(comparison, len(m.Labels))
	for class, label := range m.Labels {
		rows[class].label = label
	}
	byLead := slices.SortedFunc(slices.Values(before), func(a, b answer) int { return cmp.Compare(a.lead, b.lead) })
	decisive := 4 * byLead[len(byLead)/2].lead // What an outlier's lead has beyond this changes no answer.
	add := rows.addClass
	if m.MultiLabel {
		add = rows.addLabels
	}
	err = m.classify(backend.NewRunner(plan), images, func(logits, probabilities []float32) {
		old := before[0]
		now, same := add(m, old, logits, probabilities)
		row, lead := &rows[old.class], float64(min(old.lead, decisive))
		change := float64(min(now, decisive)) - lead
		row.answers, row.lead, row.squaredChange = row.answers+1, row.lead+lead, row.squaredChange+change*change
		if same {
			row.same++
		}
		before = before[1:]
	})
	return rows, err
}

// beats reports whether c loses no class and stays clearly closer to the source model than other.
func (c comparison) beats(other comparison) bool {
	return c.checkKept() == nil && (other.checkKept() != nil || c.drift() < 0.95*other.drift())
}

// drift counts each class alike, however rare it is.
func (c comparison) drift() (sum float32) {
	for _, row := range c {
		sum += row.drift / float32(max(row.images, 1))
	}
	return sum
}

// noise is the root mean square of the changes to the leads, as a share of the mean lead. Unlike the answers
// that change, it shows on the images that the model trained on, which are far from any tie.
func (c comparison) noise() float64 {
	var images, lead, squaredChange float64
	for _, row := range c {
		images, lead, squaredChange = images+float64(row.answers), lead+row.lead, squaredChange+row.squaredChange
	}
	return math.Sqrt(squaredChange*images) / max(lead, math.SmallestNonzeroFloat32)
}

// checkKept calls a class lost if int8 changes over a quarter of its answers, weighted by their margins.
func (c comparison) checkKept() error {
	var evidence float32 = 0.2 // One clear answer.
	if len(c) > fewClasses {
		evidence = 1.5 // Two sure ones: among many classes of one image each, some change by chance.
	}
	for _, row := range c {
		if row.changedMargin > max(row.margin/4, evidence) {
			return fmt.Errorf("int8 loses the class %q: it gives another answer for %d of the %d images in which the model finds it. "+
				"Leave out images that are unlike the rest, or keep this model in fp32 or bf16", row.label, row.changed, row.images)
		}
	}
	return nil
}

// checkCoverage refuses images that show too few classes, by their labels or the model's answers.
// What marks another class might lie outside the ranges, and no comparison would reveal that.
func (c comparison) checkCoverage(images *data.Set) error {
	var missing []string
	classes, counts := images.Classes(), images.Counts()
	for _, row := range c {
		if i := classname.Index(classes, row.label); row.images == 0 && (i < 0 || counts[i] == 0) {
			missing = append(missing, row.label)
		}
	}
	if shown := len(c) - len(missing); shown < min(len(c), fewClasses) {
		return fmt.Errorf("the images show only %d of the model's %d classes, so int8 could lose another unnoticed; add a few of %q",
			shown, len(c), missing[:min(len(missing), fewClasses-shown)])
	}
	return nil
}

func (c comparison) agreement() (a Agreement) {
	for _, row := range c {
		a.Images, a.Same, a.Classes = a.Images+row.answers, a.Same+row.same, a.Classes+min(row.images, 1)
	}
	return a
}
