package cpu

import (
	"runtime"
	"sync/atomic"
	"time"
)

// team runs numbered tasks on its workers. The calling goroutine is the first worker. The others
// start when there is work, spin briefly between steps, and exit when idle, so a team needs no closing.
type team struct {
	members []*member
	task    func(w *worker, task int)
	_       [64]byte
	round   atomic.Int64
	_       [64]byte
	pending atomic.Int64
	_       [64]byte
}

type member struct {
	worker
	help    func()
	running atomic.Bool
	_       [64]byte
	// share holds the tasks that are left for this member, as first<<32 | end. Equal shares in every
	// step keep each part of the batch in one core's cache; stealing evens out the rest.
	share atomic.Uint64
	_     [64]byte
}

func newTeam(threads int, like worker) *team {
	t := &team{}
	for i := range threads {
		t.members = append(t.members, &member{worker: like, help: func() { t.help(i) }})
	}
	return t
}

// each runs the tasks and returns when all are done. No result may depend on who runs which.
func (t *team) each(tasks int, task func(w *worker, task int)) {
	if tasks == 1 || len(t.members) == 1 {
		for i := range tasks {
			t.members[0].do(task, i)
		}
		return
	}
	t.task = task
	t.pending.Store(int64(tasks))
	for i, m := range t.members {
		first, end := share(tasks, len(t.members), i)
		m.share.Store(uint64(first)<<32 | uint64(end))
	}
	t.round.Add(1)
	for _, m := range t.members[1:] {
		if !m.running.Load() && m.running.CompareAndSwap(false, true) {
			go m.help()
		}
	}
	t.work(0)
	for !spin(func() bool { return t.pending.Load() == 0 }) {
		runtime.Gosched()
	}
}

func (t *team) help(self int) {
	const patience = 300 * time.Microsecond
	for {
		round := t.round.Load()
		t.work(self)
		for idle := time.Now(); !spin(func() bool { return t.round.Load() != round }); runtime.Gosched() {
			if time.Since(idle) > patience {
				t.members[self].running.Store(false)
				return
			}
		}
	}
}

// spin waits a few microseconds for done. Callers yield between spins, to the goroutines that decode images.
func spin(done func() bool) bool {
	for range 1 << 13 {
		if done() {
			return true
		}
	}
	return false
}

// work takes the member's own tasks from the front, and then the others' from the back.
func (t *team) work(self int) {
	done := 0
	for i := range t.members {
		share := &t.members[(self+i)%len(t.members)].share
		for left := share.Load(); left>>32 < left&(1<<32-1); left = share.Load() {
			task, rest := left>>32, left+1<<32
			if i > 0 {
				task, rest = left&(1<<32-1)-1, left-1
			}
			if share.CompareAndSwap(left, rest) {
				t.members[self].do(t.task, int(task))
				done++
			}
		}
	}
	if done > 0 {
		t.pending.Add(int64(-done))
	}
}

// levelScratch gives every worker as much scratch as any has needed, so that none grows later.
func (t *team) levelScratch() {
	most := 0
	for _, m := range t.members {
		most = max(most, len(m.scratch))
	}
	for _, m := range t.members {
		if len(m.scratch) < most {
			m.scratch = allocate(most)
		}
	}
}

// share is the i-th of n nearly equal runs that make up total.
func share(total, n, i int) (first, end int) { return ceilDiv(total*i, n), ceilDiv(total*(i+1), n) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, multiple int) int { return ceilDiv(a, multiple) * multiple }
