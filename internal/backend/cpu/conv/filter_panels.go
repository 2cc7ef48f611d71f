package conv

// Panel is the weights of some output channels, as a matrix [rows,Width] that starts at Offset.
type Panel struct{ Offset, Width int }

// Panels lists a filter's panels in the order of their channels. Without groups, they are together the
// matrix [KH*KW*C,F], with columns of zeros up to a whole vector.
func (f *Filter) Panels() (panels []Panel, rows int) {
	for _, p := range f.panels {
		panels = append(panels, Panel{p.offset, p.width})
	}
	return panels, f.taps * f.depth
}

// Grouped reports whether some filters see only some of the channels.
func (f *Filter) Grouped() bool { return f.groups > 1 }
