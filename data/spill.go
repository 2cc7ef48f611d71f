package data

import (
	"os"
	"sync"
	"sync/atomic"
)

// spillFile keeps the resized pixels of large photos that are beyond the cache. It is a temporary file
// with no name, which lasts as long as it is referred to. It only saves time: what cannot be
// written or read back is decoded again.
type spillFile struct {
	open func() (file *os.File, room int64) // makes the file at the first call
	used atomic.Int64
}

// spilled is the place of one image's pixels. The zero value is nowhere.
type spilled struct {
	file   *os.File
	offset int64
}

// newSpillFile takes at most so many bytes, and at most a quarter of the disk's free room.
func newSpillFile(most int64) *spillFile {
	return &spillFile{open: sync.OnceValues(func() (*os.File, int64) {
		if most == 0 {
			return nil, 0
		}
		file, free := createUnnamed()
		return file, min(most, free/4)
	})}
}

// put stores the size bytes that pixels gives, and does not call it if there is no room.
func (s *spillFile) put(size int, pixels func() []uint8) spilled {
	file, room := s.open()
	end := s.used.Add(int64(size))
	if end > room {
		return spilled{}
	}
	place := spilled{file, end - int64(size)}
	if _, err := file.WriteAt(pixels(), place.offset); err != nil {
		return spilled{}
	}
	return place
}

// read fills dst, and reports whether it could.
func (s spilled) read(dst []uint8) bool {
	if s.file == nil {
		return false
	}
	_, err := s.file.ReadAt(dst, s.offset)
	return err == nil
}
