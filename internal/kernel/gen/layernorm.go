// Layer normalisation, a pixel at a time, which stays in the nearest cache for its several passes. See kernel.LayerNorm.

package main

import "fmt"

func writeLayerNorms(f *file) string {
	return fmt.Sprintf("LayerNorm: %s,\nLayerNormBackward: %s,\n",
		f.routine("layerNormF32", "LayerNorm", layerNorm), f.routine("layerNormBackwardF32", "LayerNorm", layerNormBackward))
}

// normaliser writes what both passes share.
type normaliser struct {
	*routine
	at                   map[string]address // the current vector of each field
	index, room          scalar             // the channel, and a vector on the stack
	share, mean, inverse vector             // the last two are the current pixel's
}

func newNormaliser(r *routine, fields ...string) *normaliser {
	n := &normaliser{routine: r, index: r.register(), room: r.register(), share: r.splat("Share"), mean: r.vector(), inverse: r.vector()}
	n.at = r.arrays(n.index, append(fields, "Out", "X", "Mask", "Scale")...)
	r.stack(n.room, 1)
	return n
}

func (n *normaliser) eachChannel(body func()) { n.eachVector(n.index, n.length("Mask"), body) }

// eachPixel runs body with a pixel's statistics, and then moves the given fields on to the next.
func (n *normaliser) eachPixel(body func(), fields ...string) {
	epsilon := n.splat("Epsilon")
	n.repeat(n.variable(), n.field("Pixels"), func() {
		n.meanOf(n.mean, func(sum vector) { n.compute(multiplyAdd, sum, n.loaded(n.at["X"]), n.at["Mask"]) })
		variance := n.vector()
		n.meanOf(variance, func(sum vector) {
			centred := n.centred()
			n.compute(multiply, centred, centred, n.at["Mask"])
			n.compute(multiplyAdd, sum, centred, centred)
		})
		n.compute(add, variance, variance, epsilon)
		n.squareRoot(variance, variance)
		n.load(n.inverse, constant(1))
		n.compute(divide, n.inverse, n.inverse, variance)
		body()
		for _, field := range fields {
			n.advance(n.at[field].base, n.length("Mask"))
		}
	})
}

// meanOf gives dst the mean over the channels of what addTerm adds. Two sums take turns, so that neither waits for itself.
func (n *normaliser) meanOf(dst vector, addTerm func(sum vector)) {
	n.scope(func() {
		other := n.loaded(constant(0))
		n.zero(dst)
		n.eachChannel(func() {
			n.scope(func() { addTerm(dst) })
			n.increase(n.index, literal(n.Lanes))
			n.ifBelow(n.index, n.length("Mask"), func() { addTerm(other) })
		})
		n.compute(add, dst, dst, other)
	})
	n.average(dst)
}

// average turns partial sums over the channels into their mean, in every lane.
func (n *normaliser) average(v vector) {
	n.store(address{base: n.room}, v)
	n.scope(func() {
		sums, lane, cursor := n.newVectors(4), n.vector(), n.from(n.scratch(), n.room)
		for i := range n.Lanes {
			if i < len(sums) {
				n.broadcast(sums[i], address{base: cursor})
			} else {
				n.broadcast(lane, address{base: cursor})
				n.compute(add, sums[i%len(sums)], sums[i%len(sums)], lane)
			}
			n.increase(cursor, literal(4))
		}
		n.compute(add, sums[0], sums[0], sums[1])
		n.compute(add, sums[2], sums[2], sums[3])
		n.compute(add, v, sums[0], sums[2])
	})
	n.compute(multiply, v, v, n.share)
}

// centred is a new register with X - mean.
func (n *normaliser) centred() vector {
	v := n.loaded(n.at["X"])
	n.compute(subtract, v, v, n.mean)
	return v
}

// normal is a new register with (X - mean)/deviation.
func (n *normaliser) normal() vector {
	v := n.centred()
	n.compute(multiply, v, v, n.inverse)
	return v
}

func layerNorm(r *routine) {
	n := newNormaliser(r, "Shift")
	n.eachPixel(func() {
		n.eachChannel(func() {
			y := n.loaded(n.at["Shift"])
			n.compute(multiplyAdd, y, n.normal(), n.at["Scale"])
			n.store(n.at["Out"], y)
		})
	}, "Out", "X")
}

func layerNormBackward(r *routine) {
	n := newNormaliser(r, "DY", "ScaleGradient", "ShiftGradient")
	n.eachPixel(func() {
		sum, products := n.loaded(constant(0)), n.loaded(constant(0))
		n.eachChannel(func() {
			gradient, normal, total := n.loaded(n.at["DY"]), n.normal(), n.loaded(n.at["ScaleGradient"])
			n.compute(multiply, gradient, gradient, n.at["Mask"])
			n.compute(multiplyAdd, total, gradient, normal)
			n.store(n.at["ScaleGradient"], total)
			n.compute(add, total, gradient, n.at["ShiftGradient"])
			n.store(n.at["ShiftGradient"], total)
			n.compute(multiply, gradient, gradient, n.at["Scale"])
			n.compute(add, sum, sum, gradient)
			n.compute(multiplyAdd, products, gradient, normal)
		})
		n.average(sum)
		n.average(products)
		n.eachChannel(func() {
			dx, explained := n.loaded(n.at["DY"]), n.loaded(sum)
			n.compute(multiplyAdd, explained, products, n.normal())
			n.compute(multiply, dx, dx, n.at["Scale"])
			n.compute(subtract, dx, dx, explained)
			n.compute(multiply, dx, dx, n.inverse)
			n.compute(multiply, dx, dx, n.at["Mask"])
			n.store(n.at["Out"], dx)
		})
	}, "Out", "X", "DY")
}
