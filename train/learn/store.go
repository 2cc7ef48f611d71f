package learn

import (
	"bytes"
	"context"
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
)

var storedName = regexp.MustCompile(`^([0-9a-f]{32})\.\w+$`)

// stored is where an image is, and what it is called.
type stored struct {
	path, label string
	modified    time.Time
}

// store keeps labelled images as class folders. The folders say what each image is called, and the
// log which event last named it.
type store struct {
	dir     string
	journal journal

	mutex  sync.Mutex
	images map[imageID]stored
	events map[imageID]labelEvent
}

// openStore leaves the drafts of a crash alone: their events come again, and put them in place.
func openStore(ctx context.Context, dir string, log journal) (s *store, err error) {
	s = &store{dir: dir, journal: log}
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, draftsFolder), 0o777), os.MkdirAll(filepath.Join(dir, imagesFolder), 0o777)); err != nil {
		return nil, err
	}
	if s.events, err = log.labelEvents(ctx); err != nil {
		return nil, err
	}
	if s.images, err = listImages(dir, s.events); err != nil {
		return nil, err
	}
	unlogged := map[imageID]labelEvent{}
	for id, image := range s.images {
		if _, logged := s.events[id]; !logged {
			unlogged[id] = eventFromFile(image.modified)
		}
	}
	return s, s.log(ctx, unlogged)
}

func (s *store) log(ctx context.Context, events map[imageID]labelEvent) error {
	err := s.journal.saveLabelEvents(ctx, events)
	if err == nil {
		maps.Copy(s.events, events)
	}
	return err
}

// snapshot lists the images from the disk, where a person may have moved or deleted some.
func (s *store) snapshot() (map[imageID]stored, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	images, err := listImages(s.dir, s.events)
	if err == nil {
		s.images = images
	}
	return maps.Clone(images), err
}

// listImages takes an image that lies in two classes to be where a person has copied it: in the class
// that its event did not name, or else in the newer file's.
func listImages(dir string, events map[imageID]labelEvent) (map[imageID]stored, error) {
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
			info, err := file.Info()
			if name == nil || err != nil {
				continue
			}
			id := imageID(name[1])
			if other, twice := images[id]; !twice || label != events[id].label && (other.label == events[id].label || info.ModTime().After(other.modified)) {
				images[id] = stored{filepath.Join(folder, file.Name()), label, info.ModTime()}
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
func (s *store) put(ctx context.Context, arrivals []stream.Arrival) (faults []error, changed int, err error) {
	images, faults := make([]identified, len(arrivals)), make([]error, len(arrivals))
	_ = each(len(arrivals), runtime.GOMAXPROCS(0), func(i int) error {
		images[i], faults[i] = identify(arrivals[i])
		return nil
	})
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for i, image := range images {
		if old, found := s.images[image.topBytes]; found {
			if file, err := data.ReadFile(old.path); err == nil && bytes.Equal(file, image.Image) {
				images[i].id = image.topBytes
			}
		}
	}
	if err := s.journal.saveOrigins(ctx, images, faults); err != nil {
		return nil, 0, err
	}
	images = s.latest(images, faults)
	folders, events := map[string]bool{}, map[imageID]labelEvent{}
	for _, image := range images {
		folders[s.folder(image.Label)], events[image.id] = true, image.event()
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
	if err = errors.Join(err, syncFolder(filepath.Join(s.dir, imagesFolder))); err != nil {
		return faults, changed, err
	}
	return faults, changed, s.log(ctx, events) // Last, since an event that is logged is not acted on again.
}

// latest keeps the last word on each image, unless the store has heard it, or a later one.
func (s *store) latest(images []identified, faults []error) (kept []identified) {
	places := map[imageID]int{}
	for i, image := range images {
		last, logged := s.events[image.id]
		switch place, repeated := places[image.id]; {
		case faults[i] != nil || logged && (image.Time.Equal(seedTime) || last.outranks(image.event())):
		case !repeated:
			places[image.id], kept = len(kept), append(kept, image)
		case !kept[place].event().outranks(image.event()):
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
	if err := os.Rename(from, to); err != nil {
		return err
	}
	s.images[image.id] = stored{path: to, label: image.Label}
	return nil
}
