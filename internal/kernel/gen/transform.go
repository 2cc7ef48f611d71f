// Winograd transforms: [n,n,lanes] -> [m,m,lanes]. See kernel.Transform.

package main

import (
	"fmt"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/winograd"
)

func writeTransforms(f *file) string {
	var tiles []string
	for _, tile := range winograd.Tiles {
		var plain, paired []string
		for i, name := range []string{"Input", "Filter", "Output", "OutputGradient", "FilterGradient"} {
			stage := winograd.Stage(i)
			write := func(p precision) string {
				matrix := tile.Matrix(stage)
				return f.routine(fmt.Sprintf("winograd%s%sFrom%dTo%d", name, p.name, len(matrix[0]), len(matrix)), "Transform",
					func(r *routine) { newTransform(r, tile, stage).write(p.name != float.name) })
			}
			plain = append(plain, write(float))
			if f.Has(kernel.BFloat16) && tile.SuitsBFloat16() && stage != winograd.Output && stage != winograd.FilterGradient {
				paired = append(paired, fmt.Sprintf("winograd.%s: %s", name, write(bfloat16)))
			}
		}
		byPrecision := []string{list(plain)}
		if paired != nil {
			byPrecision = append(byPrecision, list(paired))
		}
		tiles = append(tiles, fmt.Sprintf("{Outputs: %d, Kernel: %d}: %s", tile.Outputs, tile.Kernel, list(byPrecision)))
	}
	return fmt.Sprintf("Transform: map[winograd.Tile]*kernel.Transforms%s,\n", list(tiles))
}

// transform writes M x Mᵀ as two passes: down each column into a buffer, and along its rows.
type transform struct {
	*routine
	tile            winograd.Tile
	stage           winograd.Stage
	inputs, outputs int // a side

	buffer, staged, line, pointer, counter, index scalar
	inRow, inPixel, outRow, outPixel              scalar
	source, destination                           scalar // this square's entries
	missing, lines                                scalar // its Clip, and that shifted once for each line done
}

func newTransform(r *routine, tile winograd.Tile, stage winograd.Stage) *transform {
	t := &transform{routine: r, tile: tile, stage: stage, inputs: len(tile.Matrix(stage)[0]), outputs: len(tile.Matrix(stage))}
	t.buffer, t.staged, t.line = r.register(), r.register(), r.register()
	t.pointer, t.counter, t.index = r.register(), r.register(), r.register()
	t.inRow, t.inPixel = r.from(r.register(), r.field("In+View_Row")), r.from(r.register(), r.field("In+View_Pixel"))
	t.outRow, t.outPixel = r.from(r.register(), r.field("Out+View_Row")), r.from(r.register(), r.field("Out+View_Pixel"))
	t.source, t.destination = r.from(r.variable(), r.field("From")), r.from(r.variable(), r.field("To"))
	t.missing, t.lines = r.from(r.register(), literal(0)), r.variable()
	r.stack(t.buffer, t.outputs*t.inputs)
	return t
}

func (t *transform) write(paired bool) {
	clips := t.from(t.variable(), t.field("Missing"))
	tables, visit := []scalar{t.source, t.destination, clips}, func(clipped bool) { t.square("In+View_Data", t.source, clipped, t.store) }
	if paired {
		with, end, low, high := t.from(t.variable(), t.field("With")), t.endOf("With"), t.storeInterleaved(false), t.storeInterleaved(true)
		tables, visit = append(tables, with), func(clipped bool) {
			t.square("In+View_Data", t.source, clipped, low)
			t.ifBelow(with, end, func() { t.square("Partner", with, clipped, high) })
		}
	} else if t.stage == winograd.Output {
		visit = t.epilogue()
	}
	channels := func(clipped bool) { t.eachVector(t.index, t.field("Channels"), func() { visit(clipped) }) }
	t.repeat(t.variable(), t.length("From"), func() {
		if t.stage == winograd.Input || t.stage == winograd.Output {
			t.unlessZero(t.field("Missing"), func() { t.entry(t.missing, clips, 0) })
			t.either(t.missing, channels)
		} else {
			channels(false)
		}
		for _, table := range tables {
			t.increase(table, literal(4))
		}
	})
}

// epilogue gives the code for a square of the Output stage.
func (t *transform) epilogue() func(clipped bool) {
	bias, low, high, toAdd := t.vector(), t.splat("low"), t.splat("high"), t.from(t.register(), t.field("toAdd"))
	t.zero(bias)
	return func(clipped bool) {
		t.unlessZero(t.field("Bias"), func() { t.load(bias, address{base: t.from(t.pointer, t.field("Bias")), index: t.index}) })
		t.either(t.field("Add"), func(adds bool) {
			t.square("In+View_Data", t.source, clipped, func(at address, y vector) {
				sum := t.vector()
				t.compute(add, sum, y, bias)
				if adds {
					t.compute(add, sum, sum, address{base: at.base, index: toAdd})
				}
				t.compute(maximum, sum, low, sum)
				t.compute(minimum, sum, high, sum)
				t.store(at, sum)
			})
		})
	}
}

// firstColumn is the bit of a kernel.Clip for column 0.
const firstColumn = 8

// square transforms one vector of channels.
func (t *transform) square(data string, table scalar, clipped bool, store func(address, vector)) {
	clipsIn, clipsOut := clipped && t.stage == winograd.Input, clipped && t.stage == winograd.Output
	t.begin(data, table, clipsIn)
	t.advance(t.line, t.field("Corner"))
	t.repeat(t.counter, literal(t.inputs), func() {
		t.set(t.pointer, t.line)
		t.multiplyByMatrix(t.tile.Matrix(t.stage), func(x vector, row int) {
			if clipsIn {
				t.zero(x)
			}
			t.ifPresent(clipsIn, firstColumn, row, func() { t.load(x, address{base: t.pointer}) })
			t.fetchWeights()
			t.advance(t.pointer, t.inRow)
		}, func(y vector, i int) { t.store(address{base: t.staged, offset: i * t.inputs * t.vectorBytes()}, y) })
		t.next(t.inPixel, 1, clipsIn)
	})
	t.begin("Out+View_Data", t.destination, clipsOut)
	t.repeat(t.counter, literal(t.outputs), func() {
		t.set(t.pointer, t.line)
		t.multiplyByMatrix(t.tile.Matrix(t.stage), func(x vector, j int) {
			t.load(x, address{base: t.staged, offset: j * t.vectorBytes()})
		}, func(y vector, column int) {
			t.ifPresent(clipsOut, 0, firstColumn+column, func() { store(address{base: t.pointer}, y) })
			t.fetchWeights()
			t.advance(t.pointer, t.outPixel)
		})
		t.next(t.outRow, t.inputs, clipsOut)
	})
}

// fetchWeights looks ahead in the stages that run along more rows of weights than the hardware can follow.
func (t *transform) fetchWeights() {
	if t.stage == winograd.Filter || t.stage == winograd.FilterGradient {
		const cacheLine = 64
		t.prefetch(address{base: t.pointer, offset: 3 * cacheLine}, 1)
	}
}

// begin points at the first line of a pass.
func (t *transform) begin(data string, table scalar, clips bool) {
	t.set(t.staged, t.buffer)
	t.entry(t.pointer, table, 0)
	t.set(t.line, t.field(data))
	t.advance(t.line, t.pointer)
	t.advance(t.line, t.index)
	if clips {
		t.set(t.lines, t.missing)
	}
}

// next moves on by a line of the tensor, and by so many vectors of the buffer.
func (t *transform) next(stride scalar, vectors int, clips bool) {
	t.advance(t.line, stride)
	t.increase(t.staged, literal(vectors*t.vectorBytes()))
	if clips {
		t.halve(t.lines)
	}
}

// ifPresent runs body unless the current line, or the place in it, is missing.
func (t *transform) ifPresent(clips bool, line, place int, body func()) {
	if clips {
		t.unlessBit(t.lines, line, func() { t.unlessBit(t.missing, place, body) })
	} else {
		t.scope(body)
	}
}
