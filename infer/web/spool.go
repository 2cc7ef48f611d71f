package web

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/sync/semaphore"

	"github.com/cnn/cnn/internal/limit"
)

const (
	spoolMemory = 2 * limit.RecordBytes
	spoolDisk   = 2 << 30
	// chunkBytes is the least that a spool allocates at once. A first chunk of this size is outside the
	// budget, like the connection's own buffers, so that a small call always has room.
	chunkBytes = 16 << 10
)

// errNoRoom means that neither memory nor the disk can take more just now.
var errNoRoom = errors.New("the server has no room for this call; try again later")

// spoolSpace is the bytes that all spools share.
type spoolSpace struct {
	memory, disk *semaphore.Weighted
	reserve      *semaphore.Weighted // more memory, in place of the disk where no temporary file can be made
}

func newSpoolSpace() spoolSpace {
	return spoolSpace{semaphore.NewWeighted(spoolMemory), semaphore.NewWeighted(spoolDisk), semaphore.NewWeighted(min(spoolDisk, limit.HeapBytes()/4))}
}

// spool buffers a body while it crosses the network: in memory while there is room, and the rest in a
// temporary file. It never waits for another spool.
type spool struct {
	space                       spoolSpace
	chunks                      net.Buffers
	file                        *os.File
	unlinked                    bool
	noFile                      error // why none can be made
	inMemory, onDisk, inReserve int64 // taken from the space
}

func (s *spool) Write(p []byte) (int, error) {
	if s.file == nil && s.keep(p, s.space.memory, &s.inMemory) {
		return len(p), nil
	}
	if s.file == nil && s.noFile == nil {
		if s.file, s.noFile = os.CreateTemp("", "cnn-body-"); s.noFile == nil {
			s.unlinked = os.Remove(s.file.Name()) == nil // So a kill leaves nothing. Windows refuses.
		}
	}
	if s.noFile != nil {
		if !s.keep(p, s.space.reserve, &s.inReserve) {
			return 0, fmt.Errorf("%w (%w)", errNoRoom, s.noFile)
		}
		return len(p), nil
	}
	if !s.space.disk.TryAcquire(int64(len(p))) {
		return 0, errNoRoom
	}
	s.onDisk += int64(len(p))
	if _, err := s.file.Write(p); err != nil {
		return 0, fmt.Errorf("%w (%w)", errNoRoom, err)
	}
	return len(p), nil
}

// keep copies p into memory, if the budget has room, and counts what it takes.
func (s *spool) keep(p []byte, budget *semaphore.Weighted, taken *int64) bool {
	last := len(s.chunks) - 1
	if last >= 0 && len(p) <= cap(s.chunks[last])-len(s.chunks[last]) {
		s.chunks[last] = append(s.chunks[last], p...)
		return true
	}
	size := int64(max(len(p), chunkBytes))
	if last >= 0 || size > chunkBytes {
		if !budget.TryAcquire(size) {
			return false
		}
		*taken += size
	}
	s.chunks = append(s.chunks, append(make([]byte, 0, size), p...))
	return true
}

// reader gives what was written, once.
func (s *spool) reader() io.Reader {
	if s.file == nil {
		return &s.chunks
	}
	return io.MultiReader(&s.chunks, io.NewSectionReader(s.file, 0, s.onDisk))
}

// release gives the space back, and leaves the spool empty.
func (s *spool) release() {
	if s.file != nil {
		_ = s.file.Close()
		if !s.unlinked {
			_ = os.Remove(s.file.Name())
		}
	}
	s.space.memory.Release(s.inMemory)
	s.space.disk.Release(s.onDisk)
	s.space.reserve.Release(s.inReserve)
	*s = spool{space: s.space}
}
