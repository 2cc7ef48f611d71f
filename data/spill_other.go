//go:build !linux && !darwin

package data

import "os"

func createUnnamed() (file *os.File, free int64) { return nil, 0 }
