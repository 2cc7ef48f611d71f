package kernel

// The tests are outside this package, since the assembly that they check imports it.

func (f Format) Get(data []float32, i int) float32        { return f.get(data, i) }
func (f Format) Set(data []float32, i int, value float32) { f.set(data, i, value) }
func (f Activation) Value(z float32) float32              { return f.value(z) }
