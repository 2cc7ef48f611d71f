package datatest

import (
	"fmt"
	"io/fs"
	"sync/atomic"
	"testing/fstest"
)

// Photos is a file system of large JPEG photos in two classes, which counts how often they are read.
type Photos struct {
	files fstest.MapFS
	reads map[string]*atomic.Int32
}

// NewPhotos makes so many, of half a megapixel.
func NewPhotos(count int) *Photos {
	const padding = 1 << 18 // so that a look at the header does not reach the end
	p := &Photos{fstest.MapFS{}, map[string]*atomic.Int32{}}
	for i := range count {
		name := fmt.Sprintf("%d/%d.jpg", i%2, i)
		p.files[name] = &fstest.MapFile{Data: append(JPEG(Scene(i, 800, 640)), make([]byte, padding)...)}
		p.reads[name] = new(atomic.Int32)
	}
	return p
}

// Open implements [fs.FS].
func (p *Photos) Open(name string) (fs.File, error) {
	file, err := p.files.Open(name)
	if reads := p.reads[name]; reads != nil {
		return &countedFile{file, len(p.files[name].Data), reads}, err
	}
	return file, err
}

// TakeReads says how many photos were read to their end how many times, and starts to count again.
func (p *Photos) TakeReads() (photosByReads map[int]int) {
	photosByReads = map[int]int{}
	for _, reads := range p.reads {
		photosByReads[int(reads.Swap(0))]++
	}
	return photosByReads
}

type countedFile struct {
	fs.File
	left  int
	reads *atomic.Int32
}

func (f *countedFile) Read(dst []byte) (int, error) {
	n, err := f.File.Read(dst)
	if f.left -= n; n > 0 && f.left == 0 {
		f.reads.Add(1)
	}
	return n, err
}
