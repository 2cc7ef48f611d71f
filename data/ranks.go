package data

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/mpi"
)

// agreeOnListing compares the ranks' sets by all that is known before any file is read.
func (s *Set) agreeOnListing(ranks *mpi.Group, p Preprocess) error {
	if ranks.Size() == 1 {
		return nil
	}
	names, contents := xxhash.New(), xxhash.New()
	for _, it := range s.items {
		_, _ = fmt.Fprintln(names, it.label, it.Part, it.Group)
		if it.Image != nil {
			hash, _ := it.viewAndHash(p, func(*picture) {})
			_, _ = fmt.Fprintln(contents, hash)
			continue
		}
		_, _ = fmt.Fprintln(names, it.path)
		if info, err := os.Stat(it.Name); err == nil {
			_, _ = fmt.Fprintln(contents, info.Size())
		}
	}
	return ranks.Agree(map[string]string{
		"the number of images":       strconv.Itoa(s.Len()),
		"the digest of the classes":  fmt.Sprintf("%016x", xxhash.Sum64String(fmt.Sprintf("%q", s.classes))),
		"the digest of the listing":  fmt.Sprintf("%016x", names.Sum64()),
		"the digest of the contents": fmt.Sprintf("%016x", contents.Sum64()),
	}, "the ranks see different data", "give every host the same files")
}

// leastRoom is the size of cache that every rank can afford, since they must cache the same images.
func leastRoom(ranks *mpi.Group, room int64) (int64, error) {
	if neighbours := ranks.Neighbours(); neighbours > 1 {
		room = min(room, limit.Memory()/8/int64(neighbours))
	}
	all, err := ranks.Gather(binary.LittleEndian.AppendUint64(nil, uint64(room)))
	for _, theirs := range all {
		room = min(room, int64(binary.LittleEndian.Uint64(theirs)))
	}
	return room, err
}

var errOtherContent = errors.New("the ranks see different data: this file is not the one that was first read under its name; " +
	"give every host the same files")

// finding is a decoded image, or its fault, on its way to the other ranks.
type finding struct {
	Fault         string
	Hash          Hash
	Width, Height int
	Pixels        []uint8
	Fingerprints  []Fingerprint
	Levels        []uint8 // of the thumbnail, like the rest
	Mean, Energy  float64
	SortKeys      [3]float64
}

// swapFindings fills in the images that other ranks decoded. Image i is that of rank i modulo their number.
func swapFindings(ranks *mpi.Group, results []decoded, faults []error) error {
	const roundBytes = 32 << 20
	size := ranks.Size()
	for start, end := 0, 0; start < len(results) && size > 1; start = end {
		for held := 0; end < len(results) && (held < roundBytes || end%size != 0); end++ {
			held += len(results[end].pixels) + thumbnailSide*thumbnailSide
		}
		var mine []finding
		for i := start + ranks.Rank(); i < end; i += size {
			mine = append(mine, findingOf(&results[i], faults[i]))
		}
		var message bytes.Buffer
		if err := gob.NewEncoder(&message).Encode(mine); err != nil {
			return err
		}
		all, err := ranks.Gather(message.Bytes())
		if err != nil {
			return err
		}
		for rank, message := range all {
			var theirs []finding
			if err := gob.NewDecoder(bytes.NewReader(message)).Decode(&theirs); err != nil {
				return err
			}
			for k, found := range theirs {
				i := start + rank + k*size
				faults[i] = found.fill(&results[i])
			}
		}
	}
	return nil
}

func findingOf(d *decoded, fault error) finding {
	if fault != nil {
		return finding{Fault: cause(fault).Error()}
	}
	f := finding{Hash: d.hash, Width: d.width, Height: d.height, Pixels: d.pixels, Fingerprints: d.fingerprints}
	if t := d.thumbnail; t != nil {
		f.Levels, f.Mean, f.Energy, f.SortKeys = t.levels[:], t.mean, t.energy, t.sortKeys
	}
	return f
}

func (f *finding) fill(d *decoded) (fault error) {
	if f.Fault != "" {
		return errors.New(f.Fault)
	}
	d.hash, d.width, d.height, d.fingerprints, d.verify = f.Hash, f.Width, f.Height, f.Fingerprints, true
	copy(d.pixels, f.Pixels)
	if f.Levels != nil {
		d.thumbnail = &thumbnail{mean: f.Mean, energy: f.Energy, sortKeys: f.SortKeys}
		copy(d.thumbnail.levels[:], f.Levels)
	}
	return nil
}
