package cpu

import (
	"iter"

	"github.com/cnn/cnn/internal/kernel"
)

// source is a tensor that steps read a region at a time. Most are never stored: a batch norm, an
// activation or a pool's gradient is computed from its own sources each time that it is read, in the
// reader's cache, which is cheaper than a trip to memory.
type source interface {
	// read gives a region where it lies, or computes it into spare and gives that.
	read(w *worker, at region, spare kernel.View) kernel.View
	// buffers adds the buffers that read touches to a list.
	buffers(list []*buffer) []*buffer
}

// region is some whole rows of a batch, counted through its images, and whole vectors of their channels.
type region struct {
	kernel.Extent
	row, channel int
}

// byImage yields the parts of a region that lie in one image each.
func (r region) byImage(height int) iter.Seq[region] {
	return func(yield func(region) bool) {
		for part := r; part.row < r.row+r.Rows; part.row += part.Rows {
			part.Rows = min(height-part.row%height, r.row+r.Rows-part.row)
			if !yield(part) {
				return
			}
		}
	}
}

// channels narrows a region.
func (r region) channels(first, count int) region {
	r.channel, r.Channels = first, count
	return r
}

// mapped marks the sources whose spare may have any format. Any source's result may be bfloat16.
type mapped interface {
	source
	isMapped()
}

// read gives a region, in scratch if need be.
func (w *worker) read(s source, at region) kernel.View {
	if t, stored := s.(*tensor); stored && t.format.Precision != kernel.Int8 {
		return t.view(w, at)
	}
	return s.read(w, at, w.takeView(at.Extent))
}

// readVia gives a region to compute with, in spare if that is of use and not too coarse.
func (w *worker) readVia(spare kernel.View, s source, at region) kernel.View {
	if _, suits := s.(mapped); spare.Precision == kernel.Float32 || suits && spare.Precision == kernel.BFloat16 {
		return s.read(w, at, spare)
	}
	return w.read(s, at)
}

// readToCopy gives a region in dst if it can be made there, and else in any format.
func (w *worker) readToCopy(dst kernel.View, s source, at region) kernel.View {
	switch s := s.(type) {
	case *tensor:
		return s.view(w, at)
	case mapped:
		return s.read(w, at, dst)
	}
	return w.readVia(dst, s, at)
}

// readInto leaves a region in dst.
func (w *worker) readInto(dst kernel.View, s source, at region) {
	used := w.used
	switch v := w.readToCopy(dst, s, at); {
	case &v.Data[0] == &dst.Data[0]:
	case v.Format == dst.Format && v.Format != floats && v.Pixel == dst.Pixel && v.Pixel<<v.Precision == at.Channels:
		copyChannels(dst, v, at.channels(0, v.Pixel).Extent) // whole rows, which need no converting
	default:
		w.Map(kernel.Copy, &kernel.Map{Extent: at.Extent, Out: dst, X: v})
	}
	w.used = used
}

// readPacked gives a region with no gaps in it.
func (w *worker) readPacked(s source, at region, f kernel.Format) kernel.View {
	out := w.takeViewIn(f, at.Extent)
	if v := w.readToCopy(out, s, at); v.Pixel == out.Pixel && v.Row == out.Row && v.Format == f {
		out.Data = v.Data[:len(out.Data)]
	} else {
		w.Map(kernel.Copy, &kernel.Map{Extent: at.Extent, Out: out, X: v})
	}
	return out
}
