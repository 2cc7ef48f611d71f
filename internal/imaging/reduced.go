package imaging

// ReducedBelow reports whether the decoder shrank the picture, and left a side of fewer pixels than this.
func (p *Picture) ReducedBelow(side int) bool {
	first := p.planes[0]
	return first.shrinkX > 1 && p.width < side*first.shrinkX || first.shrinkY > 1 && p.height < side*first.shrinkY
}
