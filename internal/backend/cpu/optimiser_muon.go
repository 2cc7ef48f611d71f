// Muon: a filter's Nesterov direction D, [K,F] with K = KH*KW*C, is orthogonalised by Newton-Schulz steps.
//
// A step is D <- D·P, where P is a polynomial of the Gram matrix G = Dᵀ·D. So G <- P·P·G follows from
// matrices of [F,F] alone, and D is multiplied only once, by the product Q of all the P. For a 3x3 kernel
// that halves the work. Each task makes one panel of columns, so no result depends on the threads.

package cpu

import (
	"math"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/cpu/conv"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

// muonFilter is a parameter that Muon updates, with its scratch.
type muonFilter struct {
	*parameter
	panels                        []conv.Panel
	direction                     panelMatrix // D
	gram, polynomial, accumulated panelMatrix // G, P and Q
	squares                       []muonSquares
	rate, momentum                float32
}

// muonSquares are a panel's sums of squares: of its direction, and of its weights before and after the step.
type muonSquares struct{ direction, before, after float64 }

func newMuonFilter(p *parameter, filter *conv.Filter) *muonFilter {
	panels, rows := filter.Panels()
	f := &muonFilter{parameter: p, panels: panels, direction: newPanelMatrix(rows, panels), squares: make([]muonSquares, len(panels))}
	side := len(f.direction.columns)
	f.gram, f.polynomial, f.accumulated = newPanelMatrix(side, panels), newPanelMatrix(side, panels), newPanelMatrix(side, panels)
	return f
}

// muonSteps gives the steps that update the filters, all side by side.
func muonSteps(filters []*muonFilter) (steps []*plan.Step) {
	type task struct {
		filter *muonFilter
		panel  int
	}
	var tasks []task
	for _, f := range filters {
		for i := range f.panels {
			tasks = append(tasks, task{f, i})
		}
	}
	add := func(run func(*muonFilter, *plan.Worker, int)) {
		steps = append(steps, &plan.Step{
			Name: "optimiser", Pass: "update", Algorithm: "muon", Tasks: plan.Exactly(len(tasks)),
			Run: func(w *plan.Worker, i int) { run(tasks[i].filter, w, tasks[i].panel) },
		})
	}
	add((*muonFilter).setDirection)
	add((*muonFilter).setGram)
	add((*muonFilter).setPolynomial)
	for range backend.NewtonSchulzSteps - 1 {
		add((*muonFilter).iterate)
		add((*muonFilter).setPolynomial)
	}
	add((*muonFilter).descend)
	add((*muonFilter).restoreNorm)
	return steps
}

// panelOf is one panel of one of the parameter's tensors.
func (f *muonFilter) panelOf(slot backend.Slot, i int) []float32 {
	return f.slots[slot][f.panels[i].Offset:][:len(f.direction.rows)*f.panels[i].Width]
}

func (f *muonFilter) totalSquares() (total muonSquares) {
	for i := range f.squares {
		total.direction += f.squares[i].direction
		total.before += f.squares[i].before
	}
	return total
}

func (f *muonFilter) setDirection(w *plan.Worker, i int) {
	gradient, to := f.panelOf(backend.Gradient, i), f.direction.panel(i)
	direction := w.Take(len(gradient))
	clear(direction) // A step of SGD from zero, at a rate of -1, leaves its direction.
	w.SGD(&kernel.Update{
		Weights: direction, Gradients: gradient, Moment1: f.panelOf(backend.Moment1, i),
		Rate: -1, Beta1: f.momentum, Mix1: f.momentum, Mix2: 1,
	})
	for k, row := range to.rows {
		copy(to.data[row:][:to.width], direction[k*to.width:])
	}
	f.squares[i] = muonSquares{direction: sumOfSquares(direction), before: sumOfSquares(f.panelOf(backend.Weight, i))}
}

// setGram starts G for D at a norm of 1, and Q as the multiple of the identity that gives the step its size.
func (f *muonFilter) setGram(w *plan.Worker, i int) {
	const block = 128 // rows of D, which then stay in the first cache
	d, g, q := f.direction.left(), f.gram.panel(i), f.accumulated.panel(i)
	clear(g.data)
	clear(q.data)
	total := f.totalSquares()
	if total.direction < 1e-30 { // There is nowhere to go, and nothing to divide by.
		return
	}
	for k := 0; k < len(d.rows); k += block {
		rows := leftMatrix{d.data, d.rows[k:min(k+block, len(d.rows))], d.columns}
		g.addProduct(w, rows.transposed(), f.direction.panel(i).from(k))
	}
	scale(g.data, float32(1/total.direction))
	rank := float64(min(f.Dims[0], len(d.rows)))
	step := -f.rate * float32(math.Sqrt(total.before/rank/total.direction))
	first := f.panels[i].Offset / len(d.rows)
	for column := range q.width {
		q.data[(first+column)*q.stride+column] = step
	}
}

func (f *muonFilter) setPolynomial(w *plan.Worker, i int) {
	g, p := f.gram.panel(i), f.polynomial.panel(i)
	p.setProduct(w, f.gram.left(), g)
	for j, value := range g.data {
		p.data[j] = backend.NewtonSchulzB*value + backend.NewtonSchulzC*p.data[j]
	}
	first := f.panels[i].Offset / len(f.direction.rows)
	for column := range p.width {
		p.data[(first+column)*p.stride+column] += backend.NewtonSchulzA
	}
}

// times gives P times a panel, in scratch.
func (f *muonFilter) times(w *plan.Worker, panel rowMatrix) rowMatrix {
	product := panel
	product.data = w.Take(len(panel.data))
	clear(product.data)
	product.setProduct(w, f.polynomial.left(), panel)
	return product
}

func (f *muonFilter) iterate(w *plan.Worker, i int) {
	g, q := f.gram.panel(i), f.accumulated.panel(i)
	copy(q.data, f.times(w, q).data)
	g.setProduct(w, f.polynomial.left(), f.times(w, g))
}

func (f *muonFilter) descend(w *plan.Worker, i int) {
	step, weights := f.direction.panel(i), f.panelOf(backend.Weight, i)
	step.data = w.Take(len(step.data))
	step.setProduct(w, f.direction.left(), f.times(w, f.accumulated.panel(i)))
	for k, row := range step.rows {
		to := weights[k*step.width:][:step.width]
		for j, value := range step.data[row:][:len(to)] {
			to[j] += value
		}
	}
	f.squares[i].after = sumOfSquares(weights)
}

func (f *muonFilter) restoreNorm(_ *plan.Worker, i int) {
	var after float64
	for _, squares := range f.squares {
		after += squares.after
	}
	if after > 0 {
		scale(f.panelOf(backend.Weight, i), float32(math.Sqrt(f.totalSquares().before/after)))
	}
}

// sumOfSquares takes whole vectors.
func sumOfSquares(values []float32) float64 {
	var a, b, c, d float32
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d = a+values[0]*values[0], b+values[1]*values[1], c+values[2]*values[2], d+values[3]*values[3]
	}
	return float64(a + b + c + d)
}

func scale(values []float32, factor float32) {
	for i := range values {
		values[i] *= factor
	}
}

// panelMatrix has the columns of a filter, in panels that all have the stride of the widest. It so serves
// as either operand of a product.
type panelMatrix struct {
	data          []float32
	rows, columns []int32
	panels        []conv.Panel
	stride        int
}

func newPanelMatrix(rows int, panels []conv.Panel) panelMatrix {
	m := panelMatrix{panels: panels}
	for _, p := range panels {
		m.stride = max(m.stride, p.Width)
	}
	for row := range rows {
		m.rows = append(m.rows, int32(row*m.stride))
	}
	for i, p := range panels {
		for column := range p.Width {
			m.columns = append(m.columns, int32(i*rows*m.stride+column))
		}
	}
	m.data = plan.Allocate(len(panels) * rows * m.stride)
	return m
}

func (m panelMatrix) left() leftMatrix { return leftMatrix{m.data, m.rows, m.columns} }

func (m panelMatrix) panel(i int) rowMatrix {
	size := len(m.rows) * m.stride
	return rowMatrix{m.data[i*size:][:size], m.rows, m.stride, m.panels[i].Width}
}
