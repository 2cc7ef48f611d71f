package mpi

// bucketValues is the size from which a sum's time goes with its bytes rather than with its messages.
const bucketValues = 1 << 18

// Buckets sums tensors over the ranks in the background, while the caller computes the next ones.
// Between the first Add and Wait, the group must not be used for anything else.
type Buckets struct {
	group   *Group
	filling [][]float32 // small tensors that wait for company
	values  int         // in those
	queue   chan func()
	done    chan struct{}
	packed  []float32
}

// NewBuckets prepares for round after round of sums.
func (g *Group) NewBuckets() *Buckets { return &Buckets{group: g} }

// Add hands over a tensor, which the caller must leave alone until Wait returns. Every rank adds
// tensors of the same sizes in the same order.
func (b *Buckets) Add(tensor []float32) { b.add(tensor, Collectives.Sum) }

// AddRounded is Add for a tensor that can bear rounding to bfloat16. A large one then travels that way.
func (b *Buckets) AddRounded(tensor []float32) { b.add(tensor, Collectives.SumRounded) }

func (b *Buckets) add(tensor []float32, sumLarge func(Collectives, []float32)) {
	if len(tensor) >= bucketValues {
		b.send(func() { b.group.sumBy(sumLarge, tensor) })
		return
	}
	b.filling = append(b.filling, tensor)
	b.values += len(tensor)
	if b.values >= bucketValues {
		b.flush()
	}
}

// Wait returns once every tensor holds its sum.
func (b *Buckets) Wait() {
	b.flush()
	if b.queue != nil {
		close(b.queue)
		<-b.done
		b.queue = nil
	}
}

func (b *Buckets) flush() {
	if bucket := b.filling; len(bucket) > 0 {
		b.send(func() { b.sumTogether(bucket) })
		b.filling, b.values = nil, 0
	}
}

func (b *Buckets) send(sum func()) {
	if b.queue == nil {
		const backlog = 1024 // buckets, of a megabyte or more each, before Add has to wait
		b.queue, b.done = make(chan func(), backlog), make(chan struct{})
		go func() {
			for sum := range b.queue {
				sum()
			}
			close(b.done)
		}()
	}
	b.queue <- sum
}

func (b *Buckets) sumTogether(bucket [][]float32) {
	b.packed = b.packed[:0]
	for _, tensor := range bucket {
		b.packed = append(b.packed, tensor...)
	}
	b.group.Sum(b.packed)
	sums := b.packed
	for _, tensor := range bucket {
		sums = sums[copy(tensor, sums):]
	}
}
