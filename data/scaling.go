package data

import "cmp"

// scaling takes grey or RGB bytes to a tensor: tensor[c] = pixel[source[c]]*gain[c] + offset[c].
type scaling struct {
	channels     int
	source       [3]int
	gain, offset [3]float32
}

func (p Preprocess) scaling() scaling {
	at := func(values []float32, c int, otherwise float32) float32 {
		if len(values) == 0 {
			return otherwise
		}
		return values[c%len(values)]
	}
	s := scaling{channels: p.Channels, source: [3]int{0, 1, 2}}
	if p.BGR && p.Channels == 3 {
		s.source = [3]int{2, 1, 0}
	}
	for c := range p.Channels {
		std := at(p.Std, c, 1)
		s.gain[c] = cmp.Or(p.Range, 1) / 255 / std
		s.offset[c] = -at(p.Mean, c, 0) / std
	}
	return s
}

// levels is a scaling worked out for every byte.
type levels struct {
	scaling
	values [3][256]float32
}

func (s scaling) tabulate() *levels {
	l := &levels{scaling: s}
	for c := range s.channels {
		for level := range 256 {
			l.values[c][level] = float32(level)*s.gain[c] + s.offset[c]
		}
	}
	return l
}

func (l *levels) apply(dst []float32, pixels []uint8) {
	first, second, third := &l.values[0], &l.values[1], &l.values[2]
	if dst = dst[:len(pixels)]; l.channels == 1 {
		for i, level := range pixels {
			dst[i] = first[level]
		}
		return
	}
	swapped := l.source[0] != 0
	for i := 0; i+3 <= len(pixels); i += 3 {
		in, out := pixels[i:i+3:i+3], dst[i:i+3:i+3]
		a, b, c := in[0], in[1], in[2]
		if swapped {
			a, c = c, a
		}
		out[0], out[1], out[2] = first[a], second[b], third[c]
	}
}
