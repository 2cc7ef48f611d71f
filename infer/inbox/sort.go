package inbox

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/nn"
)

// The folders of a [Sorter] that belong to no class.
const (
	UnsureFolder = "_unsure" // the model abstained
	NoneFolder   = "_none"   // a multi-label model gave no label
)

// Sorter puts images into a folder for each class. It never moves, replaces or deletes a file.
//
// An image that one of the folders already held is not placed again, so a second run adds only what is new, and
// does not undo the work of somebody who has moved images to their right folders.
type Sorter struct {
	// Copy makes copies. Otherwise a file gets a hard link where it can, which takes no room but shares any later edit.
	Copy bool
	// Sorted counts the images that were placed, Unsure those of them that had no answer, and Present those that were there before.
	Sorted, Unsure, Present int

	root    string
	folders map[string]string   // by class
	unread  map[int64][]string  // the files that were there before, by size, until an image has that size
	earlier map[digest][]string // then their folders, by content
}

type digest = [sha256.Size]byte

// NewSorter makes the folder root if need be. A class's folder is made with its first image.
func NewSorter(root string, model *nn.Model) (*Sorter, error) {
	if err := os.MkdirAll(root, 0o777); err != nil {
		return nil, err
	}
	s := &Sorter{root: root, folders: folderNames(model.Labels), unread: map[int64][]string{}, earlier: map[digest][]string{}}
	// Folders of other names count too: somebody may have started a new class.
	folders, err := os.ReadDir(root)
	for _, folder := range folders {
		files, _ := os.ReadDir(filepath.Join(root, folder.Name())) // It may be no folder.
		for _, file := range files {
			path := filepath.Join(root, folder.Name(), file.Name())
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				s.unread[info.Size()] = append(s.unread[info.Size()], path)
			}
		}
	}
	return s, err
}

// Add places image i by its prediction: with a multi-label model, in the folder of each label.
func (s *Sorter) Add(images *data.Listing, i int, prediction infer.Prediction) error {
	file, err := images.Read(i)
	if err != nil {
		return err
	}
	source, folders := images.Name(i), s.foldersFor(prediction)
	if slices.ContainsFunc(s.foldersHolding(file), func(holder string) bool { return s.isSortedIn(holder, source, prediction) }) {
		s.Present++
		return nil
	}
	for _, folder := range folders {
		if err := s.place(filepath.Join(s.root, folder), source, file); err != nil {
			return err
		}
	}
	if s.Sorted++; prediction.Abstained {
		s.Unsure++
	}
	return nil
}

// isSortedIn reports whether an image that a folder holds needs no other place.
func (s *Sorter) isSortedIn(folder, source string, prediction infer.Prediction) bool {
	switch {
	case folder == UnsureFolder: // Another model may still find its class.
		return prediction.Abstained
	case folder == NoneFolder || slices.Contains(slices.Collect(maps.Values(s.folders)), folder):
		return true
	}
	// The folder may be the inbox itself.
	holder, holderErr := os.Stat(filepath.Join(s.root, folder))
	own, ownErr := os.Stat(filepath.Dir(source))
	return holderErr != nil || ownErr != nil || !os.SameFile(holder, own)
}

func (s *Sorter) foldersFor(prediction infer.Prediction) (folders []string) {
	if prediction.Abstained {
		return []string{UnsureFolder}
	}
	for _, class := range answerOf(prediction) {
		folders = append(folders, s.folders[class])
	}
	if folders == nil {
		return []string{NoneFolder}
	}
	return folders
}

// foldersHolding names the folders that had a file of this content before the sorter was made.
func (s *Sorter) foldersHolding(file []byte) []string {
	size := int64(len(file))
	for _, path := range s.unread[size] {
		if content, err := data.ReadFile(path); err == nil {
			key := sha256.Sum256(content)
			s.earlier[key] = append(s.earlier[key], filepath.Base(filepath.Dir(path)))
		}
	}
	delete(s.unread, size)
	return s.earlier[sha256.Sum256(file)]
}

// place gives the image the first free name of cat.jpg, cat-2.jpg and so on.
func (s *Sorter) place(folder, source string, file []byte) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	stem, extension := fileName(source)
	original, err := filepath.EvalSymlinks(source) // A relative symbolic link would break in another folder.
	isFile := err == nil
	if !isFile && extension != ".png" && bytes.HasPrefix(file, []byte("\x89PNG")) { // a row of pixels
		stem, extension = stem+extension, ".png"
	}
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprint(stem, "-", n) {
		path := filepath.Join(folder, name+extension)
		if isFile && !s.Copy && os.Link(original, path) == nil { // No link can reach another disk.
			return nil
		}
		if err := writeNew(path, file); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

// writeNew fails if the path is taken.
func writeNew(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
