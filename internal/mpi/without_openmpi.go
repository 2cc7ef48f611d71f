//go:build !mpi

package mpi

import "errors"

func connect() (Collectives, error) {
	return nil, errors.New("cnn was built without MPI, and each rank would train a copy of its own; build it with go build -tags mpi ./cmd/cnn")
}
