package backend

import (
	"cmp"
	"slices"
)

// Lifetimes records which steps use which buffers, so that the buffers can share one arena.
type Lifetimes[Buffer comparable] struct {
	spans []*span[Buffer]
	of    map[Buffer]*span[Buffer]
}

type span[Buffer any] struct {
	buffer                    Buffer
	size, offset, first, last int
}

// Use notes that a step needs a buffer. Steps come in order.
func (l *Lifetimes[Buffer]) Use(b Buffer, size, step int) {
	if l.of == nil {
		l.of = map[Buffer]*span[Buffer]{}
	}
	if l.of[b] == nil {
		l.of[b] = &span[Buffer]{buffer: b, size: size, first: step}
		l.spans = append(l.spans, l.of[b])
	}
	l.of[b].last = step
}

// Place gives each buffer an offset, so that two overlap only if no step needs both to be alive, and
// returns the arena's size. The largest go first, each into the lowest gap that holds it, aligned and
// at least spacing after the one below.
func (l *Lifetimes[Buffer]) Place(alignment, spacing int, put func(b Buffer, offset int)) (size int) {
	slices.SortStableFunc(l.spans, func(a, b *span[Buffer]) int { return cmp.Compare(b.size, a.size) })
	var placed []*span[Buffer] // by offset
	for _, s := range l.spans {
		for _, other := range placed {
			if other.first <= s.last && s.first <= other.last && other.offset < s.offset+s.size {
				s.offset = max(s.offset, (other.offset+other.size+alignment-1)/alignment*alignment+spacing)
			}
		}
		at, _ := slices.BinarySearchFunc(placed, s, func(a, b *span[Buffer]) int { return cmp.Compare(a.offset, b.offset) })
		placed = slices.Insert(placed, at, s)
		size = max(size, s.offset+s.size)
		put(s.buffer, s.offset)
	}
	return size
}
