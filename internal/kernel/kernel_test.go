package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/kernel/winograd"
)

// bench deals out random buffers with guard values around them. Two benches of one seed deal the
// same, so a routine and its twin must leave them the same, guards included.
type bench struct {
	*rand.Rand
	*Set
	buffers [][]float32
}

func (b *bench) values(n int) []float32 {
	const guard = 80
	buffer := make([]float32, n+2*guard)
	for i := range buffer {
		buffer[i] = 8*b.Float32() - 4
	}
	b.buffers = append(b.buffers, buffer)
	return buffer[guard : guard+n : guard+n]
}

func (b *bench) offsets(n, below int) []int32 {
	table := make([]int32, n)
	for i := range table {
		table[i] = int32(b.IntN(below))
	}
	return table
}

// apart is n offsets in random order that are at least gap from each other.
func (b *bench) apart(n, gap int) []int32 {
	table := make([]int32, n)
	for i, place := range b.Perm(n) {
		table[i] = int32(place * gap)
	}
	return table
}

func (b *bench) view(e Extent, extra int) View {
	v := View{Pixel: e.Channels + b.IntN(3)}
	v.Row = v.Pixel*e.Pixels + b.IntN(3)
	v.Data = b.values(v.Row*e.Rows + extra)
	return v
}

// agree runs a case on each instruction set and on its twin. The tolerance is for values near 1.
func agree(t *testing.T, name string, tolerance float64, run func(*bench)) {
	t.Helper()
	for _, set := range native() {
		for seed := range uint64(4) {
			got, want := &bench{Rand: rand.New(rand.NewPCG(seed, 1)), Set: set}, &bench{Rand: rand.New(rand.NewPCG(seed, 1)), Set: set.Twin()}
			run(got)
			run(want)
			for i, buffer := range want.buffers {
				for j, value := range buffer {
					if difference := math.Abs(float64(got.buffers[i][j] - value)); !(difference <= tolerance*max(1, math.Abs(float64(value)))) {
						t.Fatalf("%s on %s, seed %d: value %d of buffer %d is %g, not %g", name, set.Name, seed, j, i, got.buffers[i][j], value)
					}
				}
			}
		}
	}
}

const epsilon = 1.0 / (1 << 23)

func (b *bench) gemm(rows, depth, width int) *Gemm {
	g := &Gemm{Width: width, StrideB: width + b.IntN(3), Repeats: 1 + b.IntN(2), StepA: 5, StepB: 3, StepC: width}
	g.Rows, g.Depth, g.Out = b.offsets(rows, 50), b.offsets(depth, 50), b.apart(rows, 2*width+1)
	for k := 1; k < depth && rows%2 == depth%2; k++ { // runs, as a filter's taps make
		if k < 4 || b.IntN(3) > 0 {
			g.Depth[k] = g.Depth[k-1] + 1
		}
	}
	g.A, g.B, g.C = b.values(105+depth+width), b.values(depth*g.StrideB+3), b.values(rows*(2*width+1))
	g.Activation, g.Ahead = []Activation{Identity, ReLU, ReLU6, HardSwish}[b.IntN(4)], g.B[:b.IntN(len(g.B))]
	g.Bias = [][]float32{nil, b.values(2 * width)}[b.IntN(2)]
	g.Add = [][]float32{nil, g.C, b.values(len(g.C))}[b.IntN(3)]
	return g
}

func TestGemmAtEveryTileEdge(t *testing.T) {
	for rows := 1; rows <= 19; rows++ {
		for _, depth := range []int{0, 1, 7, 12} {
			tolerance := 16 * float64(depth+2) * epsilon // each term is at most 16
			agree(t, fmt.Sprintf("gemm of %d rows, %d deep", rows, depth), tolerance, func(b *bench) {
				for width := b.Lanes; width <= b.MaxWidth(); width += b.Lanes {
					b.Gemm(b.gemm(rows, depth, width))
					b.Lanewise(b.gemm(rows, depth, width))
				}
				if g := b.gemm(rows, depth, b.Lanes); b.HasPairs() && depth > 0 {
					g.Out, g.Bias, g.Activation = slices.Concat(g.Out, g.Out), nil, Identity
					for i := range rows { // the second rows lie in the gaps, and one is not wanted
						g.Out[rows+i] += int32(b.Lanes)
					}
					g.Repeats, g.Out[b.IntN(2*rows)] = 1, -1
					b.Pairs(g)
				}
			})
		}
	}
}

func TestNarrowProducts(t *testing.T) {
	for rows := 1; rows <= 19; rows++ {
		agree(t, fmt.Sprint("narrow gemm of ", rows, " rows"), 16*16*epsilon, func(b *bench) {
			for _, precision := range []Precision{BFloat16, Int8} {
				for width := b.Lanes; width <= b.MaxWidth() && b.Has(precision); width += b.Lanes {
					g := b.gemm(rows, 7, width)
					g.Precision, g.Scale = precision, slices.Repeat([]float32{1.0 / 4096, 1.0 / 8192}, width)
					g.A, g.B = b.narrowed(len(g.A), precision).Data, b.narrowed(len(g.B), precision).Data
					b.Gemm(g)
				}
			}
		})
	}
}

// narrowed is at least so many words of random values in a precision.
func (b *bench) narrowed(words int, p Precision) View {
	e := Extent{1, 1, (words/b.Lanes + 1) * b.Lanes * p.Terms()}
	return b.convert(View{Data: b.values(e.Channels)}, e, p)
}

func (b *bench) convert(from View, e Extent, p Precision) View {
	to := View{Data: make([]float32, e.Rows*e.Pixels*e.Channels>>p), Pixel: e.Channels >> p, Row: e.Pixels * e.Channels >> p}
	to.Format = []Format{{}, {Precision: BFloat16}, Bytes(-3, 3.5)}[p]
	b.Map(Copy, &Map{Extent: e, Out: to, X: from})
	return to
}

// eachNarrowSet runs a case on the best set and on its twin.
func eachNarrowSet(t *testing.T, seeds uint64, run func(*bench)) {
	t.Helper()
	set := Available()[0]
	if !set.Has(BFloat16) || !set.Has(Int8) {
		t.Skip("this processor does not have both narrow precisions")
	}
	for seed := range seeds {
		run(&bench{Rand: rand.New(rand.NewPCG(seed, 1)), Set: []*Set{set, set.Twin()}[seed%2]})
	}
}

// roundsTo checks that a view holds the given values, rounded by the portable code.
func roundsTo(t *testing.T, b *bench, got View, e Extent, want []float32) {
	t.Helper()
	rounded := make([]float32, 1)
	for i, value := range b.convert(got, e, Float32).Data {
		if got.set(rounded, 0, want[i]); value != got.get(rounded, 0) {
			t.Fatalf("%s: value %d in %v is %g, not %g", b.Name, i, got.Format, value, got.get(rounded, 0))
		}
	}
}

func TestProductsRoundOnlyWhatTheyStore(t *testing.T) {
	eachNarrowSet(t, 200, func(b *bench) {
		e := Extent{1, 1 + b.IntN(19), (1 + b.IntN(4)) * b.Lanes}
		g, size := b.gemm(e.Pixels, 3, e.Channels), e.Pixels*e.Channels
		add, out := b.narrowed(size, Precision(b.IntN(3))), b.convert(View{Data: b.values(size)}, e, Precision(b.IntN(3)))
		g.Repeats, g.Out, g.C, g.Add = 1, b.apart(e.Pixels, e.Channels), b.values(size), b.convert(add, Extent{1, 1, size}, Float32).Data
		b.Gemm(g)
		want := g.C
		g.C, g.FormatC, g.Add, g.FormatAdd = out.Data, out.Format, add.Data, add.Format
		b.Gemm(g)
		roundsTo(t, b, out, e, want)
	})
}

func TestPairsHoldBothValues(t *testing.T) {
	eachNarrowSet(t, 4, func(b *bench) {
		p := Pairing{make([]float32, 3*b.Lanes), b.values(3 * b.Lanes), b.values(3 * b.Lanes)}
		b.Pair(&p)
		var want []float32
		for i := range p.X {
			want = append(want, p.X[i], p.Y[i])
		}
		roundsTo(t, b, View{Data: p.Out, Format: Format{Precision: BFloat16}}, Extent{1, 1, len(want)}, want)
	})
}

func (b *bench) window() *Map {
	m := &Map{Extent: Extent{1 + b.IntN(3), 1 + b.IntN(5), (1 + b.IntN(3)) * b.Lanes}, Value: b.Float32(), Taps: b.offsets(1+b.IntN(9), 40)}
	if b.IntN(3) == 0 { // a row of several groups
		m.Extent = Extent{1, 5 + b.IntN(9), 256}
	}
	m.Out, m.X, m.Y = b.view(m.Extent, 40), b.view(m.Extent, 40), b.view(m.Extent, 0)
	for _, field := range []*[]float32{&m.Scale, &m.Shift, &m.A, &m.B, &m.C, &m.Sum1, &m.Sum2} {
		*field = b.values(m.Channels)
	}
	return m
}

func TestMaps(t *testing.T) {
	for op := range mapOps {
		agree(t, fmt.Sprint("map ", op), 64*epsilon, func(b *bench) {
			m := b.window()
			for i := range m.Y.Data {
				m.Y.Data[i] = float32(b.IntN(len(m.Taps)))
			}
			b.Map(op, m)
		})
	}
}

func TestMapsRoundOnlyWhatTheyStore(t *testing.T) {
	eachNarrowSet(t, 96, func(b *bench) {
		mixed, out := b.window(), Precision(b.IntN(3))
		e, whole := mixed.Extent, *mixed
		mixed.Out, mixed.X, mixed.Y = b.convert(mixed.Out, e, out), b.convert(mixed.X, e, Precision(b.IntN(2))), b.convert(mixed.Y, e, Precision(b.IntN(2)))
		whole.Out, whole.X, whole.Y = b.convert(mixed.Out, e, Float32), b.convert(mixed.X, e, Float32), b.convert(mixed.Y, e, Float32)
		for _, m := range []*Map{mixed, &whole} {
			if out == Int8 {
				b.Map(Multiply, m)
			} else {
				b.Activated(Backprop, ReLU, m)
			}
		}
		roundsTo(t, b, mixed.Out, e, whole.Out.Data)
	})
}

func TestActivations(t *testing.T) {
	for f := range activations {
		for op, tolerance := range []float64{Activate: 16 * epsilon, Reduce: 1024 * epsilon, Backprop: 256 * epsilon} {
			agree(t, fmt.Sprint("routine ", op, " of activation ", f), tolerance, func(b *bench) {
				b.Activated(ActivatedOp(op), f, b.window())
			})
		}
	}
}

func TestActivationsPassNaNOnAndSurviveHugeValues(t *testing.T) {
	for _, set := range Available() {
		for f := range activations {
			x, ones := make([]float32, set.Lanes), make([]float32, set.Lanes)
			x[0], x[1], x[2] = float32(math.NaN()), 1e30, -1e4
			ones[0], ones[1], ones[2] = 1, 1, 1
			set.Activated(Activate, f, &Map{Extent: Extent{1, 1, set.Lanes}, Out: View{Data: x}, X: View{Data: x}, Scale: ones, Shift: make([]float32, set.Lanes)})
			if !math.IsNaN(float64(x[0])) || x[1] != f.value(1e30) || math.Abs(float64(x[2]-f.value(-1e4))) > 1e-7 {
				t.Errorf("activation %d on %s makes %v of NaN, 1e30 and -1e4", f, set.Name, x[:3])
			}
		}
	}
}

func (b *bench) clips(squares int) (clips []Clip) {
	for range squares {
		clips = append(clips, Clipped(8, b.IntN(5)-2, b.IntN(5)-2, 3+b.IntN(12), 3+b.IntN(12)))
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
			agree(t, fmt.Sprint("stage ", stage, " of ", tile), 4*gain*gain*epsilon, func(b *bench) {
				squares, channels := 1+b.IntN(3), (1+b.IntN(2))*b.Lanes
				args := &Transform{Channels: channels, From: b.offsets(squares, 30), To: b.apart(squares, channels)}
				args.In = b.view(Extent{len(matrix[0]), len(matrix[0]), channels}, 30)
				args.Out = b.view(Extent{len(matrix), len(matrix), squares * channels}, 0)
				if (stage == winograd.Input || stage == winograd.Output) && b.IntN(4) > 0 {
					args.Missing = b.clips(squares)
				}
				if stage == winograd.Output {
					args.Bias, args.Add = [][]float32{nil, b.values(channels)}[b.IntN(2)], [][]float32{nil, b.values(len(args.Out.Data))}[b.IntN(2)]
					args.Activation = Activation(b.IntN(int(ReLU6) + 1))
				}
				b.Winograd(tile).Run(stage, Float32, args)
			})
		}
	}
}

func TestPairedTransformsRoundThePlainOnes(t *testing.T) {
	eachNarrowSet(t, 48, func(b *bench) {
		tile := winograd.Tiles[b.IntN(len(winograd.Tiles))]
		stage := []winograd.Stage{winograd.Input, winograd.Filter, winograd.OutputGradient}[b.IntN(3)]
		if !tile.SuitsBFloat16() {
			return
		}
		matrix, squares, channels := tile.Matrix(stage), 2+b.IntN(3), (1+b.IntN(2))*b.Lanes
		args := Transform{Channels: channels, From: b.offsets(squares, 30), With: b.offsets(squares-b.IntN(2), 30), To: b.apart(squares, channels)}
		args.In = b.view(Extent{len(matrix[0]), len(matrix[0]), channels}, 30)
		if args.Partner = b.values(len(args.In.Data)); stage == winograd.Input {
			args.Missing = b.clips(squares)
		}
		run := func(args Transform, p Precision) []float32 {
			args.Out = View{Pixel: squares * channels, Row: len(matrix) * squares * channels}
			args.Out.Data = make([]float32, (len(matrix)+1)*args.Out.Row)
			b.Winograd(tile).Run(stage, p, &args)
			return args.Out.Data
		}
		paired, low := run(args, BFloat16), run(args, Float32)
		args.In.Data, args.From = args.Partner, args.With
		for i, high := range run(args, Float32) {
			bits := math.Float32bits(paired[i])
			for got, want := range map[uint32]float32{bits << 16: low[i], bits >> 16 << 16: high} {
				if math.Abs(float64(math.Float32frombits(got)-want)) > math.Abs(float64(want))/256 {
					t.Fatalf("stage %d of %v on %s: value %d is %g, not %g", stage, tile, b.Name, i, math.Float32frombits(got), want)
				}
			}
		}
	})
}

func TestWeighingIsExact(t *testing.T) {
	for _, set := range Available() {
		for seed := range uint64(200) {
			random := rand.New(rand.NewPCG(seed, 1))
			columns, guarded := 1+random.IntN(70), make([]uint8, 72)
			w := Weighing{Out: guarded[1 : 1+columns], Weights: []int32{1 << WeightBits}, Stride: columns + random.IntN(3)}
			for range random.IntN(4) { // the weights add up to one, and some are negative
				moved := random.Int32N(1 << WeightBits / 3)
				w.Weights = append(w.Weights, -moved)
				w.Weights[0] += moved
			}
			for range len(w.Weights) * w.Stride {
				w.In = append(w.In, uint8(min(max(random.IntN(400)-72, 0), 255)))
			}
			want := make([]uint8, len(guarded))
			for x := range columns {
				var sum float64
				for k, weight := range w.Weights {
					sum += float64(weight) * float64(w.In[k*w.Stride+x]) / (1 << WeightBits)
				}
				want[1+x] = uint8(min(max(math.Floor(sum+0.5), 0), 255))
			}
			if set.Weigh(&w); !slices.Equal(guarded, want) {
				t.Fatalf("seed %d on %s: %v, not %v", seed, set.Name, guarded, want)
			}
		}
	}
}

func TestUpdates(t *testing.T) {
	for name, step := range map[string]func(*Set, *Update){"sgd": (*Set).SGD, "adam": (*Set).Adam} {
		agree(t, name, 32*epsilon, func(b *bench) {
			n := (1 + b.IntN(4)) * b.Lanes
			u := &Update{b.values(n), b.values(n), b.values(n), b.values(n), 0.1, 0.01, 0.9, 0.99, 0.3, 0.2, 1e-3}
			for i, moment := range u.Moment2 {
				u.Moment2[i] = moment*moment + 1
			}
			step(b.Set, u)
		})
	}
}

func TestTheVariableCapsTheInstructionSet(t *testing.T) {
	for _, set := range Available() {
		t.Setenv("CNN_ISA", set.Name)
		if best, err := Best(); err != nil || best.Name != set.Name {
			t.Errorf("CNN_ISA=%s gives %v, %v", set.Name, best, err)
		}
	}
	t.Setenv("CNN_ISA", "sse")
	if _, err := Best(); err == nil {
		t.Error("CNN_ISA=sse is accepted")
	}
}
