package data

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/cnn/cnn/internal/imaging"
)

// inParallel calls work for 0 <= i < total on all cores, and progress, if not nil, at each thousandth.
func inParallel(ctx context.Context, total int, progress func(done, total int), work func(r *imaging.Resizer, i int)) error {
	var (
		next     atomic.Int64
		workers  sync.WaitGroup
		counting sync.Mutex
		done     int
	)
	chunk := total/1000 + 1
	for range min(runtime.GOMAXPROCS(0), total) {
		workers.Go(func() {
			r := new(imaging.Resizer)
			for {
				start := int(next.Add(int64(chunk))) - chunk
				end := min(start+chunk, total)
				for i := start; i < end && ctx.Err() == nil; i++ {
					work(r, i)
				}
				if start >= total || ctx.Err() != nil {
					return
				}
				counting.Lock()
				if done += end - start; progress != nil {
					progress(done, total)
				}
				counting.Unlock()
			}
		})
	}
	workers.Wait()
	return ctx.Err()
}
