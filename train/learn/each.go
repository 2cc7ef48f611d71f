package learn

import "golang.org/x/sync/errgroup"

// each calls work for 0 <= i < count, some at once, and returns the first error.
func each(count, atOnce int, work func(i int) error) error {
	var workers errgroup.Group
	workers.SetLimit(atOnce)
	for i := range count {
		workers.Go(func() error { return work(i) })
	}
	return workers.Wait()
}
