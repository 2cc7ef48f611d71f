//go:build !linux

package plan

func preferHugePages([]float32) {}
