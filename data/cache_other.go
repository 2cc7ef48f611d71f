//go:build !unix

package data

func newCache(size int) (*cache, error) { return &cache{make([]uint8, size)}, nil }
