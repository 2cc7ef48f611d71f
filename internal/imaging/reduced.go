package imaging

// ReducedBelow reports whether the decoder shrank the picture, and left a side of fewer pixels than this.
func (p *Picture) ReducedBelow(side int) bool {
	size := p.scaledSize()
	return p.scale > 1 && min(size.X, size.Y) < side
}
