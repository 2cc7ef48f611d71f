package zoo

import (
	"github.com/cnn/cnn/nn"
)

func mlp() nn.Layer {
	return nn.Sequential(nn.Dense(1000), nn.ReLU(), nn.Dense(nn.Classes))
}

func lenet5() nn.Layer {
	return nn.Sequential(
		nn.Conv(6, 5), nn.ReLU(), nn.MaxPool(2),
		nn.Conv(16, 5, nn.Pad(0)), nn.ReLU(), nn.MaxPool(2),
		nn.Dense(120), nn.ReLU(), nn.Dense(84), nn.ReLU(), nn.Dense(nn.Classes),
	)
}

func cnn14() nn.Layer {
	block := func(stride int) nn.Layer {
		return nn.Sequential(nn.Conv(16, 5, nn.Stride(stride)), nn.BatchNorm(), nn.ReLU())
	}
	pool := nn.AvgPool(2, nn.PadSame())
	return nn.Sequential(block(1), block(1), pool, block(2), pool, nn.Dropout(0.5), nn.Dense(256), nn.Dense(nn.Classes))
}

// normed is a convolution with a batch norm and a ReLU.
func normed(filters, kernel int, options ...nn.WindowOption) nn.Layer {
	return nn.Sequential(nn.Conv(filters, kernel, options...).WithoutBias(), nn.BatchNorm(), nn.ReLU())
}

// tiny learns digits in a third of LeNet-5's epochs. Its filters fill whole vectors, so an epoch costs little more.
func tiny() nn.Layer {
	return nn.Sequential(
		normed(16, 5, nn.Pad(0)), nn.MaxPool(2), normed(32, 3, nn.Pad(0)), normed(32, 3, nn.Pad(0)), nn.MaxPool(2), nn.Dense(nn.Classes),
	)
}

func thumbnail() nn.Layer {
	return nn.Sequential(
		normed(32, 3), nn.MaxPool(2), normed(64, 3), normed(64, 3), nn.MaxPool(2), normed(128, 3), normed(128, 3),
		nn.Shaped(quarters), nn.Dropout(0.3), nn.Dense(nn.Classes),
	)
}

// small is six 3x3 convolutions, laid out for 64x64 pictures. Smaller ones skip the first pools,
// and larger ones go through strided convolutions first, so the last map is always about 8x8.
func small() nn.Layer {
	return nn.Shaped(func(in nn.Shape) nn.Layer {
		halvings := 0
		for area := in.H * in.W; area >= 12*12; area /= 4 {
			halvings++
		}
		pool := func(from int) nn.Layer {
			if halvings < from {
				return nn.Sequential()
			}
			return nn.MaxPool(2, nn.PadSame())
		}
		var layers []nn.Layer
		for range halvings - 3 {
			layers = append(layers, normed(16, 3, nn.Stride(2)))
		}
		return nn.Sequential(append(layers,
			normed(32, 3), pool(2), normed(64, 3), pool(1),
			normed(128, 3), normed(128, 3), pool(3), normed(256, 3), normed(256, 3),
			nn.Shaped(quarters), nn.Dropout(0.3), nn.Dense(nn.Classes),
		)...)
	})
}

// wide follows Keller Jordan's airbench: a whitening layer, then convolutions that are narrow while the map is
// large, and pools before their norms, which so have a quarter of the work. Those convolutions start on a map of
// at most 44x44: the whitening layer halves a larger picture, and strided convolutions do the rest.
func wide() nn.Layer {
	block := func(conv nn.ConvOp, pool ...nn.Layer) nn.Layer {
		return nn.Sequential(conv.WithoutBias(), nn.Sequential(pool...), nn.BatchNorm(), nn.GELU())
	}
	pool := nn.MaxPool(2, nn.PadSame())
	return nn.Shaped(func(in nn.Shape) nn.Layer {
		const largest = 44 * 44
		whitening := nn.Conv(8*in.C, 2)
		if in.H*in.W > largest {
			whitening = nn.Conv(min(32*in.C, 48), 4, nn.Stride(2)) // Two filters for each of up to 24 principal axes.
		}
		whitening.Init = nn.Whitening
		layers := []nn.Layer{whitening.WithoutBias(), nn.GELU()}
		for area := in.H * in.W / 4; area > largest; area /= 4 {
			layers = append(layers, block(nn.Conv(32, 3, nn.Stride(2))))
		}
		return nn.Sequential(append(layers,
			block(nn.Conv(48, 3), pool),
			block(nn.Conv(96, 3), pool), block(nn.Conv(128, 3)),
			block(nn.Conv(192, 3), pool), block(nn.Conv(256, 3)),
			nn.Shaped(quarters), nn.Dense(nn.Classes),
		)...)
	})
}

// quarters averages each quarter of a map, which keeps a rough idea of where things are.
func quarters(in nn.Shape) nn.Layer {
	return nn.AvgPoolOp{Window: nn.Window{Kernel: nn.Pair{(in.H + 1) / 2, (in.W + 1) / 2}}, Ceil: true}
}
