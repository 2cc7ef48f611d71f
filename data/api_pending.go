// Package data: API sketch, being replaced by the real files. The signatures are stable.
//
//	set, err := data.Open(path)                       // lists; decodes nothing
//	profile := set.Profile()                          // what a policy needs to choose a Preprocess
//	set, err = set.Prepare(ctx, pre, data.PrepareConfig{}) // decodes each file once: check, hashes, cache
//	train, val, err := set.Split(data.SplitConfig{Fraction: 0.2, Seed: 1})
//	loader, err := data.NewLoader(train, data.LoaderConfig{Batch: 64, Shuffle: true})
//	for batch, err := range loader.Epoch(ctx, epoch, 0) { ... }
package data

import (
	"context"
	"errors"
	"image"
	"iter"
	"math/rand/v2"
)

var errPending = errors.New("data: not written yet")

// Fit says how a picture of another shape is brought to the network's size.
type Fit string

// The ways to fit.
const (
	Squash Fit = "squash"
	Crop   Fit = "crop"
	Pad    Fit = "pad"
)

// Filter is an anti-aliased resampling filter, as Pillow defines it.
type Filter string

// The filters.
const (
	Bilinear Filter = "bilinear"
	Bicubic  Filter = "bicubic"
)

// Preprocess turns a picture into a network's input: value = (pixel/255*Range - Mean[c]) / Std[c].
// Only Height, Width and Channels are required.
type Preprocess struct {
	Height       int       `json:"height"`
	Width        int       `json:"width"`
	Channels     int       `json:"channels"`                // 1 or 3
	Fit          Fit       `json:"fit,omitempty"`           // Squash if empty
	CropFraction float64   `json:"crop_fraction,omitempty"` // timm's crop_pct, with Crop; 1 if zero
	Filter       Filter    `json:"filter,omitempty"`        // Bilinear if empty
	BGR          bool      `json:"bgr,omitempty"`
	Range        float32   `json:"range,omitempty"` // the value of white before Mean and Std: 1 if zero, 255 for Keras
	Mean         []float32 `json:"mean,omitempty"`  // none, one, or one per channel in the tensor's order
	Std          []float32 `json:"std,omitempty"`
	LightOnDark  bool      `json:"light_on_dark,omitempty"` // invert pictures whose border is lighter than their middle
}

// Validate reports the first setting that is out of range.
func (p Preprocess) Validate() error { return nil }

// Len is Height*Width*Channels.
func (p Preprocess) Len() int { return p.Height * p.Width * p.Channels }

// FromBytes decodes an image file into dst, [H,W,C]. Safe for concurrent use; memory is bounded however many call at once.
func (p Preprocess) FromBytes(dst []float32, file []byte) error { return errPending }

// FromImage is FromBytes for a decoded picture.
func (p Preprocess) FromImage(dst []float32, img image.Image) error { return errPending }

// ToImage undoes the scaling: the picture as the network sees it.
func (p Preprocess) ToImage(tensor []float32) image.Image { return nil }

// Decode returns a file's picture, upright and laid over white.
func Decode(file []byte) (image.Image, error) { return nil, errPending }

// ReadFile reads an image file, refusing one over the size limit.
func ReadFile(path string) ([]byte, error) { return nil, errPending }

// Find lists the image files under the given files and folders, in order. A file named outright is always listed.
func Find(paths ...string) ([]string, error) { return nil, errPending }

// IsVideo reports whether source names a video file, a stream (rtsp://...) or a camera (camera:0, /dev/video0).
func IsVideo(source string) bool { return false }

// Frame is one picture of a video.
type Frame struct {
	Name string // the source, without any password, and the frame's number
	JPEG []byte
}

// Frames yields fps frames a second of a video (every frame if fps is 0). Without the opencv tag it yields an error with the build command.
func Frames(ctx context.Context, source string, fps float64) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) { yield(Frame{}, errPending) }
}

// Part is one of a data set's own splits.
type Part string

// The parts. Data with no splits is all Train.
const (
	Train      Part = "train"
	Validation Part = "val"
	Test       Part = "test"
)

// Example is one labelled picture. Give either Image or Read.
type Example struct {
	Name  string
	Class string
	Part  Part   // Train if empty
	Group string // examples of one group stay on one side of a split
	Image image.Image
	Read  func() ([]byte, error) // the bytes of an image file
}

// Hash identifies an image's content, the same in every release.
type Hash = uint64

// Skipped is a file that could not be used.
type Skipped struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Set is an immutable list of labelled pictures. Methods that return a Set return a cheap view.
type Set struct{}

// Open lists a data set: class folders, splits, an archive, IDX files or a CSV.
func Open(path string) (*Set, error) { return nil, errPending }

// OpenContext is Open with a context.
func OpenContext(ctx context.Context, path string) (*Set, error) { return nil, errPending }

// New makes a set from examples of the caller's own.
func New(examples []Example) (*Set, error) { return nil, errPending }

// FromImages makes a set from pictures and their class names.
func FromImages(images []image.Image, classes []string) (*Set, error) { return nil, errPending }

// Close releases an archive's files, for every view of the set.
func (s *Set) Close() error { return nil }

// Len is the number of images.
func (s *Set) Len() int { return 0 }

// Classes lists the class names; a label is an index into it.
func (s *Set) Classes() []string { return nil }

// Counts gives the number of images of each class.
func (s *Set) Counts() []int { return nil }

// Label is image i's class.
func (s *Set) Label(i int) int { return 0 }

// Name is image i's path, or its place in a file of many.
func (s *Set) Name(i int) string { return "" }

// Image decodes image i at full size.
func (s *Set) Image(i int) (image.Image, error) { return nil, errPending }

// Bytes gives image i as a file (PNG if it never was one).
func (s *Set) Bytes(i int) ([]byte, error) { return nil, errPending }

// Subset holds the given images, in that order; they may repeat.
func (s *Set) Subset(indices []int) *Set { return s }

// Only holds the images of the given parts; it may be empty.
func (s *Set) Only(parts ...Part) *Set { return s }

// ForTraining leaves out the test part where there is a validation part too.
func (s *Set) ForTraining() *Set { return s }

// ForEvaluation is the test part, else the validation part, else everything.
func (s *Set) ForEvaluation() *Set { return s }

// Exclude drops classes (--exclude). An unknown name is an error.
func (s *Set) Exclude(classes ...string) (*Set, error) { return s, nil }

// Match relabels by name to a model's classes. A class with images that is not among them is an error that names it.
func (s *Set) Match(classes []string) (*Set, error) { return s, nil }

// ClassIndex finds name in classes, whichever way its accents are spelled, or returns -1.
func ClassIndex(classes []string, name string) int { return -1 }

// PerClass keeps at most n images of each class (n = 0: as many as the smallest class has) and returns the rest too.
func (s *Set) PerClass(n int, seed uint64) (kept, rest *Set) { return s, s }

// Profile is what a sample of the images looks like.
type Profile struct {
	Images, Classes int
	Height, Width   int       // medians
	Grey            bool      // no colour in any sampled image
	LightOnDark     bool      // grey marks on a black ground, like MNIST: set Preprocess.LightOnDark
	Mean, Std       []float32 // of pixels in 0..1: one value if Grey, else three
}

// Profile decodes a small fixed sample.
func (s *Set) Profile() Profile { return Profile{} }

// PrepareConfig tunes Prepare. The zero value is fine.
type PrepareConfig struct {
	CacheBytes int64                 // 0: 1 GiB; negative: cache nothing
	Progress   func(done, total int) // called from one goroutine at a time
}

// Prepare decodes every image once, in parallel: it drops unreadable ones (see Skipped; an error if most are), hashes the rest, and caches them resized.
// Call it before Split, Hashes, Without, Report and NewLoader.
func (s *Set) Prepare(ctx context.Context, p Preprocess, config PrepareConfig) (*Set, error) {
	return nil, errPending
}

// Preprocess is what the set was prepared with.
func (s *Set) Preprocess() Preprocess { return Preprocess{} }

// Skipped lists the files that were left out; never nil.
func (s *Set) Skipped() []Skipped { return nil }

// Hashes gives each image's hash, in order.
func (s *Set) Hashes() []Hash { return nil }

// Without drops the images with these hashes.
func (s *Set) Without(hashes []Hash) *Set { return s }

// Trainable returns an error that names the cause if there are no images, one class, or a class with no training image.
func (s *Set) Trainable() error { return nil }

// SplitConfig tunes Split.
type SplitConfig struct {
	Fraction float64 // held out. 0: the data's own val (else test) part, or 0.2 if it has neither. Above 0: taken from the train part
	Seed     uint64
	GroupBy  string // "", "subfolder" or a regular expression on the path
}

// Split is seeded and stratified; copies, near-copies and groups stay on one side. It checks Trainable.
func (s *Set) Split(config SplitConfig) (train, val *Set, err error) { return nil, nil, errPending }

// Report describes a prepared set and its faults.
type Report struct {
	Images  int       `json:"images"`
	Skipped []Skipped `json:"skipped"`
}

// Report describes a prepared set.
func (s *Set) Report() Report { return Report{} }

// Warnings gives the faults in a few short lines, for printing before training.
func (r Report) Warnings() []string { return nil }

// Augmentation is one random change to training images. String gives its --augment text.
type Augmentation interface {
	String() string
	draw(*rand.Rand)
}

// Flip mirrors half of the images, each one in alternate epochs ("flip").
func Flip() Augmentation { return nil }

// FlipVertical turns half of the images upside down ("vflip"). With Flip, all four ways are equally likely.
func FlipVertical() Augmentation { return nil }

// Warp moves each corner by up to this fraction of the side ("warp=0.15").
func Warp(fraction float64) Augmentation { return nil }

// WarpPixels moves each corner by up to this many pixels ("warp=42px").
func WarpPixels(pixels float64) Augmentation { return nil }

// Shift moves the picture by up to this fraction of the side ("shift=0.1").
func Shift(fraction float64) Augmentation { return nil }

// Rotate turns by up to this many degrees ("rotate=10").
func Rotate(degrees float64) Augmentation { return nil }

// RandomCrop enlarges a random part with at least this share of the area ("crop=0.6").
func RandomCrop(minArea float64) Augmentation { return nil }

// Jitter changes brightness, contrast and saturation by up to this fraction ("jitter=0.2").
func Jitter(strength float64) Augmentation { return nil }

// Cutout blanks a box with this fraction of each side ("cutout=0.25").
func Cutout(fraction float64) Augmentation { return nil }

// ParseAugment reads text such as "flip,warp=0.1" or "none".
func ParseAugment(text string) ([]Augmentation, error) { return nil, errPending }

// FormatAugment is the inverse of ParseAugment.
func FormatAugment(list []Augmentation) string { return "none" }

// LoaderConfig tunes a Loader.
type LoaderConfig struct {
	Batch   int
	Shuffle bool
	Seed    uint64
	Augment []Augmentation
}

// Batch is valid until the loop moves on; the caller may change it in place.
type Batch struct {
	Number  int       // within the epoch
	Images  []float32 // [len(Labels),H,W,C]; its capacity is always a full batch
	Labels  []int
	Indices []int // into the set
}

// Loader makes batches ahead of their use. It is cheap: make another to change the augmentations. One Epoch at a time.
type Loader struct{}

// NewLoader makes a loader of a prepared set.
func NewLoader(set *Set, config LoaderConfig) (*Loader, error) { return nil, errPending }

// Batches is the number of batches in an epoch; the last may be short.
func (l *Loader) Batches() int { return 0 }

// Epoch yields the epoch's batches from number first on.
func (l *Loader) Epoch(ctx context.Context, epoch, first int) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) { yield(nil, errPending) }
}
