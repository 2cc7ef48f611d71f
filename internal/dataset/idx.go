package dataset

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/quote"
)

// idxName matches an IDX file's name, and captures its prefix and whether it holds images or labels.
var idxName = regexp.MustCompile(`(?i)^(.*?)[-_.]?(images|labels)[-_.]idx\d[-_.]ubyte(?:\.gz)?$`)

// listIDXPair lists the IDX files beside name that share its prefix.
func listIDXPair(name string) (*tree, error) {
	t := &tree{root: filepath.Dir(name), onDisk: true}
	prefix := idxName.FindStringSubmatch(filepath.Base(name))[1]
	entries, err := os.ReadDir(t.root)
	for _, entry := range entries {
		if match := idxName.FindStringSubmatch(entry.Name()); match != nil && match[1] == prefix && !entry.IsDir() {
			t.files = append(t.files, t.diskFile(entry.Name()))
		}
	}
	return t, err
}

type idxPair struct {
	prefix         string
	images, labels file
	entries        []Entry
}

// readIDXPairs reads one pair of IDX files for each part.
func (t *tree) readIDXPairs(ctx context.Context, files []file) (found Contents, err error) {
	pairs, err := pairIDX(files)
	if err != nil {
		return found, err
	}
	var readers errgroup.Group
	for _, pair := range pairs {
		readers.Go(func() error { return t.readPair(ctx, pair) })
	}
	if err := readers.Wait(); err != nil {
		return found, err
	}
	for _, pair := range pairs {
		if len(pairs) > 1 { // a lone pair is the whole set, whatever its name
			for i := range pair.entries {
				pair.entries[i].Part = partIn(pair.prefix)
			}
		}
		found.Entries = append(found.Entries, pair.entries...)
	}
	return found, nil
}

// pairIDX matches images with labels. A file that is there both packed and unpacked is read once.
func pairIDX(files []file) (pairs []*idxPair, err error) {
	for _, f := range files {
		match := idxName.FindStringSubmatch(path.Base(f.path))
		prefix := strings.ToLower(match[1])
		i := slices.IndexFunc(pairs, func(p *idxPair) bool { return partIn(p.prefix) == partIn(prefix) })
		if i < 0 {
			i, pairs = len(pairs), append(pairs, &idxPair{prefix: prefix})
		}
		slot := &pairs[i].labels
		if strings.EqualFold(match[2], "images") {
			slot = &pairs[i].images
		}
		sameFile := path.Dir(f.path) == path.Dir(slot.path) || inIDXFolder(f) || inIDXFolder(*slot)
		switch {
		case pairs[i].prefix != prefix || slot.open != nil && !sameFile:
			return nil, fmt.Errorf("it holds the IDX files of more than one data set, such as %s; give a folder with just one", f.path)
		case slot.open == nil:
			*slot = f
		}
	}
	for _, pair := range pairs {
		if pair.images.open == nil || pair.labels.open == nil {
			return nil, fmt.Errorf("%s needs its partner: IDX files come in pairs, one of images and one of labels", pair.images.path+pair.labels.path)
		}
	}
	return pairs, nil
}

// inIDXFolder reports whether a file lies in a folder that is named like an IDX file, which is how some sites unpack one.
func inIDXFolder(f file) bool { return idxName.MatchString(path.Base(path.Dir(f.path))) }

func (t *tree) readPair(ctx context.Context, pair *idxPair) error {
	images, shape, err := readIDXFile(ctx, pair.images, 3)
	if err != nil {
		return err
	}
	labels, _, err := readIDXFile(ctx, pair.labels, 1)
	if err != nil {
		return err
	}
	if len(images) != len(labels) {
		return fmt.Errorf("%s has %d images, but %s has %d labels", pair.images.path, len(images), pair.labels.path, len(labels))
	}
	name := t.name(pair.images.path) + "#"
	pair.entries = make([]Entry, len(images))
	for i, pixels := range images {
		pair.entries[i] = pixelEntry(name+strconv.Itoa(i), strconv.Itoa(int(labels[i][0])), pixels, shape[2])
	}
	return nil
}

func pixelEntry(name, class string, pixels []uint8, width int) Entry {
	return Entry{Name: name, Labels: []string{class}, Image: imaging.ToImage(pixels, width, len(pixels)/width, 1)}
}

func readIDXFile(ctx context.Context, f file, dimensions int) (rows [][]uint8, shape []int, err error) {
	err = f.stream(ctx, func(r io.Reader) error {
		rows, shape, err = readIDX(r, dimensions)
		return err
	})
	return rows, shape, Named(f.path, err)
}

// readIDX reads an array of bytes, divided along its first dimension. Memory is taken as the
// content arrives, never on the header's word.
func readIDX(r io.Reader, dimensions int) (rows [][]uint8, shape []int, err error) {
	const unsignedBytes, blockBytes = 0x08, 1 << 20
	header := make([]uint32, 1+dimensions)
	if err := binary.Read(r, binary.BigEndian, header); err != nil {
		return nil, nil, fmt.Errorf("the file is cut off in its header: %w", err)
	}
	if header[0] != unsignedBytes<<8|uint32(dimensions) {
		return nil, nil, fmt.Errorf("not an IDX file of bytes in %s; if it is compressed, its name must end in .gz", quote.Count(dimensions, "dimension"))
	}
	total := int64(1)
	for _, side := range header[1:] {
		if total *= int64(side); total > limit.TableBytes {
			return nil, nil, errTableTooLarge
		}
		shape = append(shape, int(side))
	}
	switch {
	case total == 0:
		return nil, nil, errors.New("the file holds no images")
	case shape[0] > limit.DataEntries:
		return nil, nil, errTooManyEntries
	case dimensions == 3:
		if err := limit.CheckImageSize(shape[2], shape[1]); err != nil {
			return nil, nil, err
		}
	}
	size := int(total) / shape[0]
	for len(rows) < shape[0] {
		block := make([]uint8, size*min(blockBytes/size+1, shape[0]-len(rows)))
		if _, err := io.ReadFull(r, block); err != nil {
			return nil, nil, fmt.Errorf("the file is cut off or damaged: %w", err)
		}
		rows = slices.AppendSeq(rows, slices.Chunk(block, size))
	}
	// A compressed file's checksum is tested at its end.
	if _, err := r.Read(make([]byte, 1)); err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, fmt.Errorf("the file is damaged: %w", err)
	}
	return rows, shape, nil
}
