package learn

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer/stream"
)

const (
	imagesFolder = "images"
	draftsFolder = "drafts" // Images are written here, and move to their class once they are whole.
	// clockSlack is how far ahead a label's time may be, and still outrank a later arrival.
	clockSlack = time.Minute
)

var storedName = regexp.MustCompile(`^([0-9a-f]{32})\.\w+$`)

// stored is where an image is, and what it is called.
type stored struct {
	path, label string
	labelled    time.Time // kept as the file's time of modification
}

// store keeps labelled images as class folders. The folders are its only record.
type store struct {
	dir string

	mutex  sync.Mutex
	images map[imageID]stored
}

func openStore(dir string) (*store, error) {
	s, drafts := &store{dir: dir}, filepath.Join(dir, draftsFolder)
	if err := errors.Join(os.RemoveAll(drafts), os.MkdirAll(drafts, 0o777), os.MkdirAll(filepath.Join(dir, imagesFolder), 0o777)); err != nil {
		return nil, err
	}
	_, err := s.snapshot()
	return s, err
}

// snapshot lists the images from the disk, where a person may have moved or deleted some.
func (s *store) snapshot() (map[imageID]stored, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	images, err := listImages(s.dir)
	if err == nil {
		s.images = images
	}
	return maps.Clone(images), err
}

func listImages(dir string) (map[imageID]stored, error) {
	images := map[imageID]stored{}
	classes, err := os.ReadDir(filepath.Join(dir, imagesFolder))
	if err != nil {
		return nil, err
	}
	for _, class := range classes {
		if !class.IsDir() || strings.HasPrefix(class.Name(), ".") {
			continue
		}
		folder, label := filepath.Join(dir, imagesFolder, class.Name()), labelOf(class.Name())
		files, err := os.ReadDir(folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, file := range files {
			name := storedName.FindStringSubmatch(file.Name())
			if info, err := file.Info(); name != nil && err == nil && info.ModTime().After(images[imageID(name[1])].labelled) {
				images[imageID(name[1])] = stored{filepath.Join(folder, file.Name()), label, info.ModTime()}
			}
		}
	}
	return images, nil
}

func (s *store) count() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.images)
}

// read finds an image even if a correction has moved it from where it was.
func (s *store) read(id imageID, was stored) ([]byte, error) {
	file, err := data.ReadFile(was.path)
	if errors.Is(err, fs.ErrNotExist) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if now, found := s.images[id]; found {
			return data.ReadFile(now.path)
		}
	}
	return file, err
}

// put returns once the images are on disk. It gives the reason for each that it refuses, and counts
// those that were new or had another label.
func (s *store) put(arrivals []stream.Arrival) (faults []error, changed int, err error) {
	images, faults := make([]identified, len(arrivals)), make([]error, len(arrivals))
	_ = each(len(arrivals), runtime.GOMAXPROCS(0), func(i int) error {
		images[i], faults[i] = identify(arrivals[i])
		return nil
	})
	s.mutex.Lock()
	defer s.mutex.Unlock()
	images = s.latest(images, faults)
	folders := map[string]bool{}
	for _, image := range images {
		folders[s.folder(image.Label)] = true
	}
	for folder := range folders {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return nil, 0, err
		}
	}
	paths, err := s.draft(images)
	for i := 0; i < len(paths) && err == nil; i++ {
		image, before := images[i], s.images[images[i].id].label
		if err = s.place(image, paths[i]); err == nil && image.Label != before {
			changed++
		}
	}
	for folder := range folders {
		err = errors.Join(err, syncFolder(folder))
	}
	return faults, changed, errors.Join(err, syncFolder(filepath.Join(s.dir, imagesFolder)))
}

// latest keeps the last word on each image, unless the store has heard a later one.
func (s *store) latest(images []identified, faults []error) (kept []identified) {
	places, future := map[imageID]int{}, time.Now().Add(clockSlack)
	outranks := func(known, arriving time.Time) bool { return known.After(arriving) && known.Before(future) }
	for i, image := range images {
		switch place, repeated := places[image.id]; {
		case faults[i] != nil || outranks(s.images[image.id].labelled, image.Time):
		case image.Time.Equal(seedTime) && s.images[image.id].path != "": // A person may have moved it.
		case !repeated:
			places[image.id], kept = len(kept), append(kept, image)
		case !outranks(kept[place].Time, image.Time):
			kept[place] = image
		}
	}
	return kept
}

func (s *store) folder(label string) string {
	return filepath.Join(s.dir, imagesFolder, folderOf(label))
}

// draft gives each image's file: the one that it has, or a new and durable one outside the classes.
func (s *store) draft(images []identified) (paths []string, err error) {
	var drafts []string
	for _, image := range images {
		path := s.images[image.id].path
		if _, err := os.Stat(path); err != nil {
			path = filepath.Join(s.dir, draftsFolder, string(image.id)+image.extension)
			if err := os.WriteFile(path, image.Image, 0o666); err != nil {
				return nil, err
			}
			drafts = append(drafts, path)
		}
		paths = append(paths, path)
	}
	return paths, syncFiles(drafts)
}

// place moves an image's file to its class, so that at every moment it is whole, and in one class.
func (s *store) place(image identified, from string) error {
	to := filepath.Join(s.folder(image.Label), filepath.Base(from))
	if err := os.Chtimes(from, time.Time{}, image.Time); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	s.images[image.id] = stored{to, image.Label, image.Time}
	return nil
}
