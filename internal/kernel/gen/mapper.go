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
	views                []view
	halves               map[string]bool // the views that hold bfloat16
	corner, tap, tapsEnd scalar
	ahead                scalar   // the channel plus the distance to fetch ahead
	index, counter       scalar   // the channel, and the pixels left in the group
	flushes              []func() // add the sums in registers to their fields
}

// view is a position in one of the views.
type view struct {
	name                                  string
	rowStart, groupStart, pointer, stride scalar
}

// write gives a routine for each mix of formats, by a bit each for Out, X and Y. Only AVX-512 has bfloat16.
func (spec mapping) write(f *file) string {
	var names []string
	for mix := 0; mix < 8 && (mix == 0 || f.name == "AVX512"); mix++ {
		name, halves := spec.name, map[string]bool{}
		for bit, view := range []string{"Out", "X", "Y"} {
			if strings.Contains(spec.views, view) && view != spec.tapped && mix>>bit&1 == 1 {
				name, halves[view] = name+"Half"+view, true
			}
		}
		names = append(names, spec.routine(f, name, halves))
	}
	return "{" + strings.Join(names, ", ") + "}"
}

func (spec mapping) routine(f *file, name string, halves map[string]bool) string {
	return f.routine(name, "Map", func(r *routine) {
		m := &mapper{routine: r, halves: halves, index: r.register(), ahead: r.register(), counter: r.register()}
		for name := range strings.FieldsSeq(spec.views) {
			v := view{name, r.from(r.variable(), r.field(name+"+View_Data")), r.variable(), r.register(), r.from(r.register(), literal(0))}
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
				if at := (address{base: v.pointer, index: m.ahead}); m.halves[v.name] {
					m.emit("PREFETCHT0 %s", inHalves(at))
				} else {
					m.prefetch(at, 1)
				}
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
	at := m.at(name)
	if !m.halves[name] {
		return m.loaded(at)
	}
	v := m.vector()
	m.avx512().instruction("VPMOVZXWD", inHalves(at), v)
	m.shiftLeft(v, v, 16)
	return v
}

// put stores the current vector of a view.
func (m *mapper) put(name string, v vector) {
	if m.halves[name] {
		m.avx512().instruction("VMOVUPS", m.rounded(m.loaded(v)), inHalves(m.at(name)))
	} else {
		m.store(m.at(name), v)
	}
}

func inHalves(at address) string { return fmt.Sprintf("(%s)(%s*2)", at.base, at.index) }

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
	if m.corner == "" {
		m.corner, m.tap = m.register(), m.register()
		m.atStart(func() { m.tapsEnd = m.endOf("Taps") })
	}
	m.set(m.tap, m.field("Taps"))
	m.offset(m.corner, m.at(name).base, m.index)
	m.eachEntry(m.tap, m.tapsEnd, func(offset scalar) { visit(address{base: m.corner, index: offset}) })
}
