package train

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// Suspect is an image whose label looks wrong.
type Suspect struct {
	File      string  `json:"file"`
	Label     string  `json:"label"`
	LooksLike string  `json:"looks_like"`
	Doubt     float64 `json:"doubt"` // the higher, the plainer the case
	Index     int     `json:"-"`     // in the set
}

// FindSuspects lists the images that look more like another class than their own, the plainest first.
//
// Each image is judged by a linear classifier that was fitted to the features of all the others, so
// its own label has no say. The models only give the features, and need not know the classes. The
// set must be prepared for them all. Of the options it heeds [Observe] and [Threads].
func FindSuspects(ctx context.Context, models []*nn.Model, images *data.Set, options ...Option) ([]Suspect, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	if images == nil || images.Len() == 0 || len(models) == 0 {
		return nil, errors.New("checking labels needs a model and images")
	}
	const mostFeatures = 1024
	f := new(features)
	for _, model := range models {
		more, err := s.describeImages(ctx, model, images, mostFeatures/len(models))
		if err != nil {
			return nil, err
		}
		more.standardise(1 / math.Sqrt(float64(len(models))))
		f = f.beside(more)
	}
	classes, counts, suspects := images.Classes(), images.Counts(), []Suspect{}
	err = f.leaveEachOut(ctx, counts, func(image int, scores []float64) {
		label, best := images.Label(image), slices.Index(scores, slices.Max(scores))
		// The only image of its class has nothing to be like.
		if best >= 0 && scores[best] > scores[label] && counts[label] > 1 {
			// A hard image looks a little like its own class too, and one with a wrong label does not.
			doubt := scores[best] - 1.5*scores[label]
			suspects = append(suspects, Suspect{images.Name(image), classes[label], classes[best], doubt, image})
		}
	})
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return cmp.Compare(b.Doubt, a.Doubt) })
	return suspects, err
}

// describeImages gives each image a vector of at most widest features.
func (s *settings) describeImages(ctx context.Context, model *nn.Model, images *data.Set, widest int) (*features, error) {
	g, err := graph.Of(model)
	if err != nil {
		return nil, err
	}
	depth, err := model.Depth(nn.Backbone)
	if err != nil {
		return nil, err
	}
	g = g.WithOutputs(graph.Output{Name: "features", Value: graph.Value(depth)})
	size := g.Shape(graph.Value(depth)).Size()
	f := &features{shape: graph.Shape{H: 1, W: 1, C: min(size, widest)}, labels: make([]int, images.Len())}
	f.values = make([]float32, images.Len()*f.shape.C)
	// Longer vectors are folded with random signs, which keeps their distances well enough.
	random, signs := rand.New(rand.NewPCG(0, 0)), make([]float32, size)
	for k := range signs {
		signs[k] = float32(2*random.IntN(2) - 1)
	}
	return f, s.infer(ctx, pass{task: "Checking labels"}, g, images, func(image int, output []float32) {
		row := f.row(image)
		for k, sign := range signs {
			row[k%len(row)] += sign * output[k]
		}
		f.labels[image] = images.Label(image)
	})
}

// leaveEachOut fits a ridge regression of the labels, as ones and zeros, on the features. It gives
// use each image's scores from the fit without that image, which follow from the one whole fit.
func (f *features) leaveEachOut(ctx context.Context, counts []int, use func(image int, scores []float64)) error {
	const block, penalty = 512, 1
	count, width := len(f.labels), f.shape.Size()+1 // with a constant
	// A rare class counts for more, or its images would all look like the common ones.
	weights := make([]float64, len(counts))
	for class, images := range counts {
		weights[class] = math.Sqrt(ratio(count, len(counts)*images))
	}
	eachBlock := func(visit func(first int, x *mat.Dense)) { // Each row of x is scaled by the root of its weight.
		for first := 0; first < count && ctx.Err() == nil; first += block {
			x := mat.NewDense(min(block, count-first), width, nil)
			for i := range x.RawMatrix().Rows {
				row, root := x.RawRowView(i), math.Sqrt(weights[f.labels[first+i]])
				for k, value := range f.row(first + i) {
					row[k] = root * float64(value)
				}
				row[width-1] = root
			}
			visit(first, x)
		}
	}
	gram, sums := mat.NewDense(width, width, nil), mat.NewDense(len(counts), width, nil)
	eachBlock(func(first int, x *mat.Dense) {
		var product mat.Dense
		product.Mul(x.T(), x)
		gram.Add(gram, &product)
		for i := range x.RawMatrix().Rows {
			label := f.labels[first+i]
			floats.AddScaled(sums.RawRowView(label), math.Sqrt(weights[label]), x.RawRowView(i))
		}
	})
	for k := range width {
		gram.Set(k, k, gram.At(k, k)+penalty)
	}
	var inverse mat.Dense
	if err := inverse.Inverse(gram); err != nil {
		return errors.New("the network's features for these images are not finite")
	}
	eachBlock(func(first int, x *mat.Dense) {
		var solved, fitted mat.Dense
		solved.Mul(x, &inverse)
		fitted.Mul(&solved, sums.T())
		for i := range x.RawMatrix().Rows {
			label, scores := f.labels[first+i], fitted.RawRowView(i)
			leverage := floats.Dot(solved.RawRowView(i), x.RawRowView(i)) // the say that its own label had
			floats.Scale(1/math.Sqrt(weights[label]), scores)
			scores[label] -= leverage
			floats.Scale(1/(1-leverage), scores)
			use(first+i, scores)
		}
	})
	return ctx.Err()
}
