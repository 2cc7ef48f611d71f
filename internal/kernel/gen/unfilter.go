// PNG's filters, undone for one row. See kernel.Unfilter.
//
// All but Up depend on the pixel to the left, so they take one pixel at a time, with its bytes side by side
// in a vector. They always read and write eight bytes, and the next pixel overwrites those too many.

package main

import (
	"fmt"

	"github.com/cnn/cnn/internal/kernel"
)

// unfilterer has the addresses of the current place in each row.
type unfilterer struct {
	*routine
	column         scalar
	out, in, above string
}

// writeUnfilters is for amd64 alone, so it spells its instructions itself.
func writeUnfilters(f *file) string {
	if f.arch != "amd64" {
		return ""
	}
	write := func(name string, body func(unfilterer)) string {
		return "kernel.Filter" + name + ": " + f.routine("unfilter"+name, "Unfilter", func(r *routine) {
			column := r.from(r.register(), literal(0))
			at := func(row string) string { return fmt.Sprintf("(%s)(%s*1)", r.from(r.register(), r.field(row)), column) }
			body(unfilterer{r, column, at("Out"), at("In"), at("Above")})
		})
	}
	return "Unfilter: [kernel.RowFilters]func(*Unfilter)" + list([]string{
		write("Sub", unfilterer.sub), write("Up", unfilterer.up), write("Average", unfilterer.average), write("Paeth", unfilterer.paeth),
	}) + ",\n"
}

// along runs body at every step of the row.
func (u unfilterer) along(step scalar, body func()) {
	step, end := u.from(u.register(), step), u.from(u.register(), u.field("Bytes"))
	u.loop(body, func(top string) {
		u.increase(u.column, step)
		u.jumpIfBelow(u.column, end, top)
	})
}

// xmm is a new 128-bit register of zeros.
func (u unfilterer) xmm() string {
	name := fmt.Sprint("X", u.vector())
	u.emit("VPXOR %[1]s, %[1]s, %[1]s", name)
	return name
}

func (u unfilterer) up() {
	op, sum := u.x86().instruction, fmt.Sprint("Y", u.vector())
	u.along(literal(kernel.UnfilterSlack), func() {
		op("VMOVDQU", u.in, sum)
		op("VPADDB", u.above, sum, sum)
		op("VMOVDQU", sum, u.out)
	})
}

func (u unfilterer) sub() {
	op, left := u.x86().instruction, u.xmm()
	u.along(u.field("Pixel"), func() {
		op("VPADDB", u.in, left, left)
		op("VMOVQ", left, u.out)
	})
}

// average works on complements, since VPAVGB rounds up and PNG rounds down: ^out = avg(^left, ^above) - in.
func (u unfilterer) average() {
	op, ones, notLeft, other := u.x86().instruction, u.xmm(), u.xmm(), u.xmm()
	op("VPCMPEQB", ones, ones, ones)
	op("VMOVDQA", ones, notLeft)
	u.along(u.field("Pixel"), func() {
		op("VPXOR", u.above, ones, other)
		op("VPAVGB", other, notLeft, notLeft)
		op("VPSUBB", u.in, notLeft, notLeft)
		op("VPXOR", ones, notLeft, other)
		op("VMOVQ", other, u.out)
	})
}

// paeth follows its twin, in 16-bit lanes.
func (u unfilterer) paeth() {
	op, left, above, corner := u.x86().instruction, u.xmm(), u.xmm(), u.xmm()
	threshold, low, high, mask, other := u.xmm(), u.xmm(), u.xmm(), u.xmm(), u.xmm()
	u.along(u.field("Pixel"), func() {
		op("VPMOVZXBW", u.above, above)
		op("VPADDW", corner, corner, threshold)
		op("VPADDW", corner, threshold, threshold)
		op("VPSUBW", above, threshold, threshold)
		op("VPSUBW", left, threshold, threshold)
		op("VPMINSW", left, above, low)
		op("VPMAXSW", left, above, high)
		op("VPCMPGTW", threshold, high, mask)
		op("VPBLENDVB", mask, corner, low, other)
		op("VPCMPGTW", low, threshold, mask)
		op("VPBLENDVB", mask, other, high, left)
		op("VPMOVZXBW", u.in, other)
		op("VPADDB", other, left, left) // It wraps within the low byte.
		op("VPACKUSWB", left, left, other)
		op("VMOVQ", other, u.out)
		op("VMOVDQA", above, corner)
	})
}
