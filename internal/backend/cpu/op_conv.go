// Convolutions and dense layers: [N,H,W,C] x [F,C/groups,KH,KW] -> [N,OH,OW,F]. Package conv has the algorithms.

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/conv"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

func init() { register(emitConv) }

// emitConv has the residual, if one was fused, as a second input.
func emitConv(e *emitter, l *layer, op graph.Conv, in []*value) *value {
	x, filter := in[0], l.conv.Filter()
	if err := checkMemory(e.runner.signature.Batch, 0, e.FixedValues+filter.Size()); err != nil { // merged groups can outgrow their weights
		e.Fail(err)
		return nil
	}
	if e.calibration != nil {
		e.calibration.observe(e.Builder, op.Weight, x)
	}
	for _, norm := range l.norms {
		op.Weight, op.Bias = graph.FoldNorm(op.Weight, op.Bias, &norm)
	}
	weight, bias := e.packedParameter(op.Weight, filter), e.parameter(op.Bias)
	epilogue := conv.Epilogue{Out: e.NewTensor(l.shape, l.format), Bias: bias.weights(), Activation: l.activation, Inline: l.inline}
	for _, residual := range in[1:] {
		if epilogue.Residual, _ = residual.Lazy.(*plan.Tensor); epilogue.Residual == nil {
			epilogue.Residual = e.Store(residual.Lazy, residual.shape, plan.FP32)
		}
	}
	if l.statistics {
		epilogue.Moments = e.NewMoments(l.shape)
	}
	return &value{Lazy: l.conv.Forward(e.Builder, x.Lazy, weight.weights(), epilogue), moments: epilogue.Moments, back: func(dy plan.Lazy) {
		gradients := conv.Gradients{Weight: weight.gradient()}
		if l.biasLearns(op) {
			gradients.Bias = bias.gradient()
		}
		l.conv.WeightGradient(e.Builder, x.Lazy, dy, gradients)
		x.addGradient(func() plan.Lazy {
			dx := e.NewTensor(x.shape, l.compact(e.Target, x.shape))
			l.conv.InputGradient(e.Builder, dy, weight.weights(), dx)
			return dx
		})
	}}
}
