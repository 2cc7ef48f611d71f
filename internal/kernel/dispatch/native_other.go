//go:build !amd64 && !arm64

package dispatch

import "github.com/cnn/cnn/internal/kernel"

func native() []*kernel.Set { return nil }
