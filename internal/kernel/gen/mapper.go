package main

import (
	"fmt"
	"strings"
)

// mapper writes the loops that all mappings share. They follow memory, which is what the hardware
// prefetches best: rows, pixels, and then vectors of channels. A mapping is written twice, because
// a pixel of one vector can keep its constants and sums in registers.
type mapper struct {
	*routine
	narrow  bool
	views   []view
	arrays  map[string]scalar // the fields that have a value for each channel
	index   scalar            // the channel
	flushes []func()          // add the sums in registers to their fields
}

// view is a position in one of the views.
type view struct {
	name              string
	rowStart, pointer scalar
}

func (spec mapping) write(f *file) string {
	variant := func(suffix string, narrow bool) string {
		return f.routine(spec.name+suffix, "Map", func(r *routine) {
			m := &mapper{routine: r, narrow: narrow, arrays: map[string]scalar{}, index: r.from(r.register(), literal(0))}
			for name := range strings.FieldsSeq(spec.views) {
				m.views = append(m.views, view{name, r.from(r.variable(), r.field(name+"+View_Data")), r.register()})
			}
			r.repeat(r.variable(), r.field("Extent+Extent_Rows"), func() { m.row(spec) })
		})
	}
	return fmt.Sprintf("{%s, %s}", variant("F32Narrow", true), variant("F32Wide", false))
}

func (m *mapper) row(spec mapping) {
	for _, v := range m.views {
		m.set(v.pointer, v.rowStart)
		m.advance(v.rowStart, m.field(v.name+"+View_Row"))
	}
	pixels := func(visit func()) {
		m.repeat(m.register(), m.field("Extent+Extent_Pixels"), func() {
			visit()
			for _, v := range m.views {
				m.advance(v.pointer, m.field(v.name+"+View_Pixel"))
			}
		})
	}
	flush := func() {
		for _, flush := range m.flushes {
			flush()
		}
	}
	if m.narrow {
		pixels(spec.prepare(m))
		flush()
		return
	}
	pixels(func() {
		m.eachVector(m.index, m.field("Extent+Extent_Channels"), func() {
			spec.prepare(m)()
			flush()
		})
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

func (m *mapper) inChannel(field string) address {
	if m.arrays[field] == "" {
		m.atStart(func() { m.arrays[field] = m.from(m.register(), m.field(field)) })
	}
	return address{base: m.arrays[field], index: m.index}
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
