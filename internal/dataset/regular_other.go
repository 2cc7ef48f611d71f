//go:build !unix

package dataset

import (
	"io"
	"os"
)

func openRegular(name string) (io.ReadCloser, error) { return os.Open(name) }
