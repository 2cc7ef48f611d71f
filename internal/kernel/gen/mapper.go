package main

import (
	"fmt"
	"strings"
)

// mapper writes the loops that all mappings share: over rows, groups of pixels, vectors of channels,
// and the group's pixels. A vector's constants and sums so stay in registers, while the groups
// follow memory, which is what the hardware prefetches best.
type mapper struct {
	*routine
	views          []view
	index, counter scalar   // the channel, and the pixels left in the group
	flushes        []func() // add the sums in registers to their fields
}

// view is a position in one of the views.
type view struct {
	name                                  string
	rowStart, groupStart, pointer, stride scalar
}

func (spec mapping) write(f *file) string {
	return f.routine(spec.name, "Map", func(r *routine) {
		m := &mapper{routine: r, index: r.register(), counter: r.register()}
		for name := range strings.FieldsSeq(spec.views) {
			m.views = append(m.views, view{
				name, r.from(r.variable(), r.field(name+"+View_Data")), r.variable(), r.register(), r.from(r.register(), r.field(name+"+View_Pixel")),
			})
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
		m.repeat(m.counter, pixels, func() {
			visit()
			for _, v := range m.views {
				m.advance(v.pointer, v.stride)
			}
		})
		for _, flush := range m.flushes {
			flush()
		}
	})
}

func (m *mapper) at(name string) address {
	for _, v := range m.views {
		if v.name == name {
			return address{base: v.pointer, index: m.index}
		}
	}
	panic("the mapping does not list the view " + name)
}

// get loads the current vector of a view.
func (m *mapper) get(name string) vector {
	v := m.vector()
	m.byFormat(name, func(at address) { m.load(v, at) }, func(at string) {
		m.avx512().instruction("VPMOVZXWD", at, v)
		m.shiftLeft(v, v, 16)
	})
	return v
}

// put stores the current vector of a view.
func (m *mapper) put(name string, v vector) {
	m.byFormat(name, func(at address) { m.store(at, v) }, func(at string) {
		half := m.vector()
		m.load(half, v)
		m.avx512().instruction("VMOVUPS", m.rounded(half), at)
	})
}

// byFormat branches on whether a view holds bfloat16, which only AVX-512 can. The branch is always
// predicted, and spares a routine for each mix of formats.
func (m *mapper) byFormat(name string, whole func(address), half func(at string)) {
	at := m.at(name)
	if m.name != "AVX512" {
		whole(at)
		return
	}
	plain, done := m.label(), m.label()
	m.jumpIfZero(m.field(name+"+View_Half"), plain)
	m.scope(func() { half(fmt.Sprintf("(%s)(%s*2)", at.base, at.index)) })
	m.emit("JMP %s", done)
	m.place(plain)
	whole(at)
	m.place(done)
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
	corner, tap := m.register(), m.from(m.register(), m.field("Taps"))
	var end scalar
	m.atStart(func() { end = m.endOf("Taps") })
	m.offset(corner, m.at(name).base, m.index)
	m.eachEntry(tap, end, func(offset scalar) { visit(address{base: corner, index: offset}) })
}
