// The loop nest over an [H,W,C] window that the routines of map.go share.

package main

import (
	"slices"
	"strings"

	"github.com/cnn/cnn/internal/kernel"
)

// mapper writes the loops that all mappings share: over rows, groups of pixels, vectors of channels,
// and the group's pixels. A vector's constants and sums so stay in registers, while the groups
// follow memory, which is what the hardware prefetches best.
type mapper struct {
	*routine
	views                []view
	corner, tap, tapsEnd scalar
	lastRun              scalar   // the last tap from which several can be taken together
	ahead                scalar   // the channel plus the distance to fetch ahead
	index, counter       scalar   // the channel, and the pixels left in the group
	flushes              []func() // add the sums in registers to their fields
}

// view is a position in one of the views.
type view struct {
	name                                  string
	format                                format
	rowStart, groupStart, pointer, stride scalar
}

// write gives a routine for each mix of precisions that kernel.View allows, in the order of kernel.MapRoutines.
func (spec mapping) write(f *file) string {
	var names []string
	mixes := kernel.Precision(1)
	if len(f.precisions()) > 1 {
		mixes = 3 * 3 * 2 // for Out, X and Y, which is never bytes
	}
	for mix := range mixes {
		name, precisions := spec.name+"F32", map[string]kernel.Precision{}
		for i, precision := range []kernel.Precision{mix % 3, mix / 3 % 3, mix / 9} {
			if view := []string{"Out", "X", "Y"}[i]; strings.Contains(spec.views, view) && view != spec.tapped && precision != kernel.Float32 {
				name, precisions[view] = name+[]string{kernel.BFloat16: "BF16", kernel.Int8: "U8"}[precision]+view, precision
			}
		}
		lacking := slices.ContainsFunc([]kernel.Precision{mix % 3, mix / 3 % 3, mix / 9}, func(p kernel.Precision) bool { return !f.Has(p) })
		if lacking || precisions["X"] == kernel.Int8 && spec.name != "copy" || precisions["Out"] == kernel.Int8 && strings.HasPrefix(spec.name, "backprop") {
			names = append(names, "nil")
		} else {
			names = append(names, spec.routine(f, name, precisions))
		}
	}
	return "{" + strings.Join(names, ", ") + "}"
}

func (spec mapping) routine(f *file, name string, precisions map[string]kernel.Precision) string {
	return f.routine(name, "Map", func(r *routine) {
		m := &mapper{routine: r, index: r.register(), ahead: r.register(), counter: r.register()}
		for name := range strings.FieldsSeq(spec.views) {
			v := view{name: name, format: r.format(name+"+View_Format", precisions[name]), groupStart: r.variable(), pointer: r.register()}
			v.rowStart, v.stride = r.from(r.variable(), r.field(name+"+View_Data")), r.from(r.register(), literal(0))
			r.advance(v.stride, r.field(name+"+View_Pixel")) // in bytes
			m.views = append(m.views, v)
		}
		r.repeat(r.variable(), r.field("Extent+Extent_Rows"), func() {
			for _, v := range m.views {
				m.set(v.pointer, v.rowStart)
				m.advance(v.rowStart, m.field(v.name+"+View_Row"))
			}
			pixels := m.from(m.variable(), m.field("firstGroup"))
			m.repeat(m.variable(), m.field("groups"), func() {
				m.group(spec, pixels)
				m.set(pixels, m.field("group"))
			})
		})
	})
}

func (m *mapper) group(spec mapping, pixels scalar) {
	for _, v := range m.views {
		m.set(v.groupStart, v.pointer)
	}
	m.eachVector(m.index, m.field("Extent+Extent_Channels"), func() {
		visit := spec.prepare(m)
		for _, v := range m.views {
			m.set(v.pointer, v.groupStart)
		}
		m.increase(m.from(m.ahead, m.index), m.field("ahead"))
		pixel := func() {
			m.scope(visit)
			for _, v := range m.views {
				v.format.fetch(address{base: v.pointer, index: m.ahead})
				m.increase(v.pointer, v.stride)
			}
		}
		done := m.label()
		m.repeat(m.counter, pixels, func() { // two pixels a turn, since a jump takes as long as a pixel
			pixel()
			m.increase(m.counter, literal(-1))
			m.jumpIfZero(m.counter, done)
			pixel()
		})
		m.place(done)
		for _, flush := range m.flushes {
			flush()
		}
	})
}

// find gives a view's format, and the address of its current vector.
func (m *mapper) find(name string) (format, address) {
	v := m.views[slices.IndexFunc(m.views, func(v view) bool { return v.name == name })]
	return v.format, address{base: v.pointer, index: m.index}
}

// get loads the current vector of a view.
func (m *mapper) get(name string) vector { return format.get(m.find(name)) }

// put stores the current vector of a view.
func (m *mapper) put(name string, v vector) {
	f, at := m.find(name)
	f.put(at, v)
}

// inChannel is for outside the loop over pixels, whose counter it borrows.
func (m *mapper) inChannel(field string) address {
	return address{base: m.from(m.counter, m.field(field)), index: m.index}
}

// channel loads the current channels of a field.
func (m *mapper) channel(field string) vector { return m.loaded(m.inChannel(field)) }

// total is a sum that is added to a field.
func (m *mapper) total(field string) vector {
	sum := m.vector()
	m.zero(sum)
	m.flushes = append(m.flushes, func() {
		m.compute(add, sum, sum, m.inChannel(field))
		m.store(m.inChannel(field), sum)
	})
	return sum
}

func (m *mapper) eachTap(name string, visit func(at address)) {
	const together = 4 // a jump takes longer than a tap
	if m.corner == "" {
		m.corner, m.tap = m.register(), m.register()
		m.atStart(func() {
			m.tapsEnd = m.endOf("Taps")
			m.lastRun = m.from(m.variable(), m.tapsEnd)
			m.increase(m.lastRun, literal(-4*together))
		})
	}
	m.set(m.tap, m.field("Taps"))
	_, at := m.find(name)
	m.offset(m.corner, at.base, at.index)
	tap := func(i int) {
		m.entry(m.scratch(), m.tap, i)
		m.scope(func() { visit(address{base: m.corner, index: m.scratch()}) })
	}
	some, rest, done := m.label(), m.label(), m.label()
	m.place(some)
	m.jumpIfBelow(m.lastRun, m.tap, rest)
	for i := range together {
		tap(i)
	}
	m.increase(m.tap, literal(4*together))
	m.jumpIfBelow(m.tap, m.tapsEnd, some)
	m.emit("JMP %s", done)
	m.place(rest)
	m.eachEntry(m.tap, m.tapsEnd, func(offset scalar) { visit(address{base: m.corner, index: offset}) })
	m.place(done)
}
