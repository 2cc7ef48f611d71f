package custom

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// convNet is one network twice: in the engine's layers, and in Gorgonia's operations.
var convNet = nn.Sequential(
	nn.Conv(6, 3).WithoutBias(), nn.BatchNorm(), nn.ReLU(), nn.MaxPool(2),
	nn.Residual(nn.Conv(6, 3), nn.SiLU()),
	nn.Conv(17, 3, nn.Stride(2), nn.Pad(1)), nn.Tanh(),
	nn.Dense(7), nn.Sigmoid(), nn.Dense(4),
)

// writeConvNet takes the weights in the order in which convNet has them.
func writeConvNet(x *gorgonia.Node, next func() *gorgonia.Node) *gorgonia.Node {
	images := x.Shape()[0]
	column := func(v *gorgonia.Node) *gorgonia.Node {
		return must(gorgonia.Reshape(v, []int{1, v.Shape().TotalSize(), 1, 1}))
	}
	times := func(x, v *gorgonia.Node) *gorgonia.Node {
		return must(gorgonia.BroadcastHadamardProd(x, column(v), nil, perChannel))
	}
	plus := func(x, v *gorgonia.Node) *gorgonia.Node {
		return must(gorgonia.BroadcastAdd(x, column(v), nil, perChannel))
	}
	mean := func(x *gorgonia.Node) *gorgonia.Node {
		rows := must(gorgonia.Reshape(x, []int{images, x.Shape()[1], x.Shape()[2] * x.Shape()[3]}))
		return must(gorgonia.Mean(must(gorgonia.Mean(rows, 2)), 0))
	}
	conv := func(x *gorgonia.Node, stride int) *gorgonia.Node {
		return must(gorgonia.Conv2d(x, next(), []int{3, 3}, []int{1, 1}, []int{stride, stride}, []int{1, 1}))
	}
	dense := func(x *gorgonia.Node) *gorgonia.Node {
		rows := must(gorgonia.Reshape(x, []int{images, x.Shape().TotalSize() / images}))
		product := must(gorgonia.Mul(rows, must(gorgonia.Transpose(next()))))
		return must(gorgonia.BroadcastAdd(product, next(), nil, []byte{0}))
	}

	x = conv(x, 1)
	x = plus(x, must(gorgonia.Neg(mean(x))))
	variance := must(gorgonia.Add(mean(must(gorgonia.Square(x))), gorgonia.NewConstant(float32(1e-5))))
	x = times(times(x, must(gorgonia.Inverse(must(gorgonia.Sqrt(variance))))), next())
	x = must(gorgonia.Rectify(plus(x, next())))
	x = must(gorgonia.MaxPool2D(x, []int{2, 2}, []int{0, 0}, []int{2, 2}))
	branch := plus(conv(x, 1), next())
	x = must(gorgonia.Add(x, must(gorgonia.HadamardProd(branch, must(gorgonia.Sigmoid(branch))))))
	x = must(gorgonia.Tanh(plus(conv(x, 2), next())))
	return dense(must(gorgonia.Sigmoid(dense(x))))
}

func TestTheEnginesGradientsMatchGorgonias(t *testing.T) {
	const images = 5
	pre := data.Preprocess{Height: 10, Width: 14, Channels: 3}
	model, err := nn.Build(convNet, pre, nil, nn.Seed(1))
	check(t, err)
	random := rand.New(rand.NewPCG(9, 10))
	x, dLogits := randomValues(random, images*pre.Len(), 1), randomValues(random, images*4, 1)
	channelsFirst, pixels := make([]float32, len(x)), pre.Height*pre.Width
	for i, value := range x {
		image, pixel, channel := i/pre.Len(), i/pre.Channels%pixels, i%pre.Channels
		channelsFirst[image*pre.Len()+channel*pixels+pixel] = value
	}

	j := job{images: images, batches: [][]float32{channelsFirst}, dResult: dLogits, result: make([]float32, len(dLogits))}
	var names []string
	var shapes [][]int
	for _, step := range graph.Layers(model) {
		for _, param := range step.Op.Params() {
			names, shapes = append(names, param.Name), append(shapes, param.Dims)
			j.weights, j.dWeights = append(j.weights, param.Data), append(j.dWeights, make([]float32, len(param.Data)))
		}
	}
	reference := runner{write: func(graph *gorgonia.ExprGraph, images int) (formula, error) {
		f := formula{batches: []*gorgonia.Node{newInput(graph, "x", []int{images, pre.Channels, pre.Height, pre.Width})}}
		f.result = writeConvNet(f.batches[0], func() *gorgonia.Node {
			i := len(f.weights)
			f.weights = append(f.weights, newInput(graph, names[i], shapes[i]))
			return f.weights[i]
		})
		return f, nil
	}}
	check(t, reference.run(j))

	got := learn(t, model, x, dLogits)
	if len(got) != 1+len(names) {
		t.Fatalf("%d gradients, want %d", len(got)-1, len(names))
	}
	expectClose(t, "logits", got[0], j.result, 1e-5)
	for i, name := range names {
		expectClose(t, fmt.Sprint("the gradient of ", name), got[1+i], j.dWeights[i], 1e-5)
	}
}
