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

	"github.com/cnn/cnn/internal/dataset"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/mpi"
	"github.com/cnn/cnn/internal/nearcopy"
)

// Ranks is a group of processes that prepare one set together, as training under MPI does.
// Every rank makes the same calls in the same order.
type Ranks interface {
	Rank() int       // of this process, from 0
	Size() int       // the number of processes
	Neighbours() int // how many of them share this host's memory, with this one
	// Gather returns each rank's payload, in order.
	Gather(payload []byte) ([][]byte, error)
	// Agree returns an error, with the problem and the advice, unless all ranks give the same facts.
	Agree(facts map[string]string, problem, advice string) error
}

// oneRank is a process on its own.
var oneRank *mpi.Group

// agreeOnListing compares the ranks' sets by all that is known before any file is read.
func (s *Set) agreeOnListing(ranks Ranks) error {
	if ranks.Size() == 1 {
		return nil
	}
	names, contents := xxhash.New(), xxhash.New()
	for _, it := range s.items {
		_, _ = fmt.Fprintln(names, it.label, it.labels, it.Part, it.Group)
		if it.Image != nil {
			_, _ = fmt.Fprintln(contents, it.checkedPixelHash())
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

// commonCacheBytes is the size of cache that every rank can afford, since they must cache the same images.
func commonCacheBytes(ranks Ranks, room int64) (int64, error) {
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

// decodedMessage is a decoded image, or its fault, on its way to the other ranks.
type decodedMessage struct {
	Fault         string
	Hash          Hash
	Width, Height int
	Pixels        []uint8
	Fingerprints  []nearcopy.Fingerprint
	Thumbnail     *nearcopy.Thumbnail
}

// allGatherDecoded fills in the images that other ranks decoded. Image i is that of rank i modulo their number.
func allGatherDecoded(ranks Ranks, results []decoded, faults []error) error {
	const roundBytes = 32 << 20
	size := ranks.Size()
	for start, end := 0, 0; start < len(results) && size > 1; start = end {
		for held := 0; end < len(results) && (held < roundBytes || end%size != 0); end++ {
			held += len(results[end].pixels) + len(nearcopy.Thumbnail{}.Levels)
		}
		var mine []decodedMessage
		for i := start + ranks.Rank(); i < end; i += size {
			mine = append(mine, messageOf(&results[i], faults[i]))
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
			var theirs []decodedMessage
			if err := gob.NewDecoder(bytes.NewReader(message)).Decode(&theirs); err != nil {
				return err
			}
			for k, m := range theirs {
				i := start + rank + k*size
				faults[i] = m.fill(&results[i])
			}
		}
	}
	return nil
}

func messageOf(d *decoded, fault error) decodedMessage {
	if fault != nil {
		return decodedMessage{Fault: dataset.Cause(fault).Error()}
	}
	return decodedMessage{Hash: d.hash, Width: d.width, Height: d.height, Pixels: d.pixels, Fingerprints: d.fingerprints, Thumbnail: d.thumbnail}
}

func (m *decodedMessage) fill(d *decoded) (fault error) {
	if m.Fault != "" {
		return errors.New(m.Fault)
	}
	d.hash, d.width, d.height, d.verify = m.Hash, m.Width, m.Height, true
	d.fingerprints, d.thumbnail = m.Fingerprints, m.Thumbnail
	copy(d.pixels, m.Pixels)
	return nil
}
