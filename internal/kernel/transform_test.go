package kernel_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/winograd"
)

func (b *rig) clips(squares int) (clips []kernel.Clip) {
	for range squares {
		clips = append(clips, kernel.Clipped(8, b.IntN(5)-2, b.IntN(5)-2, 3+b.IntN(12), 3+b.IntN(12)))
	}
	return clips
}

func TestTransforms(t *testing.T) {
	for _, tile := range winograd.Tiles {
		for stage := range winograd.Stages {
			var gain float64 // the most that one pass can amplify a value
			matrix := tile.Matrix(stage)
			for _, row := range matrix {
				var sum float64
				for _, factor := range row {
					sum += math.Abs(factor)
				}
				gain = max(gain, sum)
			}
			agree(t, fmt.Sprint("stage ", stage, " of ", tile), 4*gain*gain*epsilon, func(b *rig) {
				squares, channels := 1+b.IntN(3), (1+b.IntN(2))*b.Lanes
				args := &kernel.Transform{Channels: channels, From: b.offsets(squares, 30), To: b.apart(squares, channels)}
				args.In = b.view(kernel.Extent{len(matrix[0]), len(matrix[0]), channels}, 30)
				args.Out = b.view(kernel.Extent{len(matrix), len(matrix), squares * channels}, 0)
				if (stage == winograd.Input || stage == winograd.Output) && b.IntN(4) > 0 {
					args.Missing = b.clips(squares)
				}
				if stage == winograd.Output {
					args.Bias, args.Add = [][]float32{nil, b.values(channels)}[b.IntN(2)], [][]float32{nil, b.values(len(args.Out.Data))}[b.IntN(2)]
					args.Activation = kernel.Activation(b.IntN(int(kernel.ReLU6) + 1))
				}
				b.Winograd(tile).Run(stage, kernel.Float32, args)
			})
		}
	}
}

func TestPairedTransformsRoundThePlainOnes(t *testing.T) {
	eachSetWith(kernel.BFloat16, 48, func(b *rig) {
		tile := winograd.Tiles[b.IntN(len(winograd.Tiles))]
		stage := []winograd.Stage{winograd.Input, winograd.Filter, winograd.OutputGradient}[b.IntN(3)]
		if !tile.SuitsBFloat16() {
			return
		}
		matrix, squares, channels := tile.Matrix(stage), 2+b.IntN(3), (1+b.IntN(2))*b.Lanes
		args := kernel.Transform{Channels: channels, From: b.offsets(squares, 30), With: b.offsets(squares-b.IntN(2), 30), To: b.apart(squares, channels)}
		args.In = b.view(kernel.Extent{len(matrix[0]), len(matrix[0]), channels}, 30)
		if args.Partner = b.values(len(args.In.Data)); stage == winograd.Input {
			args.Missing = b.clips(squares)
		}
		run := func(args kernel.Transform, p kernel.Precision) []float32 {
			args.Out = kernel.View{Pixel: squares * channels, Row: len(matrix) * squares * channels}
			args.Out.Data = make([]float32, (len(matrix)+1)*args.Out.Row)
			b.Winograd(tile).Run(stage, p, &args)
			return args.Out.Data
		}
		paired, low := run(args, kernel.BFloat16), run(args, kernel.Float32)
		args.In.Data, args.From = args.Partner, args.With
		for i, high := range run(args, kernel.Float32) {
			bits := math.Float32bits(paired[i])
			for got, want := range map[uint32]float32{bits << 16: low[i], bits >> 16 << 16: high} {
				if math.Abs(float64(math.Float32frombits(got)-want)) > math.Abs(float64(want))/256 {
					t.Fatalf("stage %d of %v on %s: value %d is %g, not %g", stage, tile, b.Name, i, math.Float32frombits(got), want)
				}
			}
		}
	})
}
