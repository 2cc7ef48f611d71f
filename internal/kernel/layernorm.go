// Layer normalisation and its gradients, over the channels of each pixel: [Pixels,Depth] -> [Pixels,Depth].

package kernel

import "math"

// LayerNorm holds the arguments of both passes. Pixels follow each other without gaps, in float32.
type LayerNorm struct {
	Pixels       int
	Out, X, DY   []float32
	Mask         []float32 // [Depth]: 1 for a real channel, and 0 for padding
	Scale, Shift []float32 // [Depth]; zero in the padding
	Share        float32   // 1 / the number of real channels
	Epsilon      float32

	ScaleGradient, ShiftGradient []float32 // [Depth]; added to
}

// LayerNorm sets Out to Scale·(X - mean)/deviation + Shift.
func (s *Set) LayerNorm(n *LayerNorm) { s.routines.LayerNorm(onStack(n)) }

// LayerNormBackward sets Out to the gradient by X, and adds to those by Scale and Shift.
func (s *Set) LayerNormBackward(n *LayerNorm) { s.routines.LayerNormBackward(onStack(n)) }

func (s *Set) addLayerNormTwins() {
	s.routines.LayerNorm, s.routines.LayerNormBackward = layerNormTwin, layerNormBackwardTwin
}

// statistics gives a pixel's mean and 1 / its deviation.
func (n *LayerNorm) statistics(x []float32) (mean, inverse float32) {
	var sum, squares float32
	for c, mask := range n.Mask {
		sum += mask * x[c]
	}
	mean = sum * n.Share
	for c, mask := range n.Mask {
		centred := mask * (x[c] - mean)
		squares += centred * centred
	}
	return mean, float32(1 / math.Sqrt(float64(squares*n.Share+n.Epsilon)))
}

func layerNormTwin(n *LayerNorm) {
	for pixel := range n.Pixels {
		x, out := n.X[pixel*len(n.Mask):], n.Out[pixel*len(n.Mask):]
		mean, inverse := n.statistics(x)
		for c := range n.Mask {
			out[c] = n.Scale[c]*(x[c]-mean)*inverse + n.Shift[c]
		}
	}
}

func layerNormBackwardTwin(n *LayerNorm) {
	for pixel := range n.Pixels {
		x, dy, out := n.X[pixel*len(n.Mask):], n.DY[pixel*len(n.Mask):], n.Out[pixel*len(n.Mask):]
		mean, inverse := n.statistics(x)
		var sum, products float32
		for c, mask := range n.Mask {
			gradient, normal := mask*dy[c], (x[c]-mean)*inverse
			n.ShiftGradient[c] += gradient
			n.ScaleGradient[c] += gradient * normal
			sum += gradient * n.Scale[c]
			products += gradient * n.Scale[c] * normal
		}
		for c, mask := range n.Mask {
			out[c] = mask * inverse * (dy[c]*n.Scale[c] - n.Share*(sum+products*(x[c]-mean)*inverse))
		}
	}
}
