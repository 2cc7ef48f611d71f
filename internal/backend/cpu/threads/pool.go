// Package threads is a work-stealing thread pool for tasks of a few microseconds.
package threads

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/cnn/cnn/internal/backend/cpu/ints"
)

// Pool runs numbered tasks. The calling goroutine is thread 0. The others start when there is work,
// spin briefly between rounds, and exit when idle, so a pool needs no closing.
type Pool struct {
	threads  []*thread
	do       func(thread, task int)
	_        [64]byte
	round    atomic.Int64
	_        [64]byte
	pending  atomic.Int64
	parked   atomic.Bool // thread 0 waits for a signal on finished
	_        [64]byte
	finished chan struct{}
}

type thread struct {
	loop    func()
	running atomic.Bool
	_       [64]byte
	// queue holds the tasks that are left for this thread, as first<<32 | end. Equal shares in every
	// round keep each part of the batch in one core's cache; stealing evens out the rest.
	queue atomic.Uint64
	_     [64]byte
}

// NewPool makes a pool of so many threads, which call do for each task.
func NewPool(threads int, do func(thread, task int)) *Pool {
	p := &Pool{do: do, finished: make(chan struct{}, 1)}
	for i := range threads {
		p.threads = append(p.threads, &thread{loop: func() { p.loop(i) }})
	}
	return p
}

// Run returns when so many tasks are done. No result may depend on which thread runs which.
func (p *Pool) Run(tasks int) {
	if tasks == 1 || len(p.threads) == 1 {
		for task := range tasks {
			p.do(0, task)
		}
		return
	}
	p.pending.Store(int64(tasks))
	for i, t := range p.threads {
		first, end := ints.Share(tasks, len(p.threads), i)
		t.queue.Store(uint64(first)<<32 | uint64(end))
	}
	p.round.Add(1)
	for _, t := range p.threads[1:] {
		if !t.running.Load() && t.running.CompareAndSwap(false, true) {
			go t.loop()
		}
	}
	p.work(0)
	if spin(func() bool { return p.pending.Load() == 0 }) {
		return
	}
	p.parked.Store(true) // A slice of a batch can take a large part of a second.
	for p.pending.Load() != 0 {
		<-p.finished
	}
	p.parked.Store(false)
}

func (p *Pool) loop(self int) {
	for {
		round := p.round.Load()
		if p.work(self); !spin(func() bool { return p.round.Load() != round }) {
			p.threads[self].running.Store(false)
			return
		}
	}
}

// spin waits briefly for done. It yields every few microseconds, to the goroutines that decode images.
func spin(done func() bool) bool {
	const timeout = 300 * time.Microsecond
	for began := (time.Time{}); ; runtime.Gosched() {
		for range 1 << 13 {
			if done() {
				return true
			}
		}
		if began.IsZero() { // Most waits end before it is worth reading the clock.
			began = time.Now()
		} else if time.Since(began) > timeout {
			return false
		}
	}
}

// work takes the thread's own tasks from the front, and then the others' from the back.
func (p *Pool) work(self int) {
	done := 0
	for i := range p.threads {
		queue := &p.threads[(self+i)%len(p.threads)].queue
		for left := queue.Load(); left>>32 < left&(1<<32-1); left = queue.Load() {
			task, rest := left>>32, left+1<<32
			if i > 0 {
				task, rest = left&(1<<32-1)-1, left-1
			}
			if queue.CompareAndSwap(left, rest) {
				p.do(self, int(task))
				done++
			}
		}
	}
	if done > 0 && p.pending.Add(int64(-done)) == 0 && p.parked.Load() {
		select {
		case p.finished <- struct{}{}:
		default:
		}
	}
}
