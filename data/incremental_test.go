package data

import (
	"bytes"
	"image"
	"image/png"
	"slices"
	"sync/atomic"
	"testing"
)

func TestPrepareSinceReadsOnlyWhatIsNew(t *testing.T) {
	var reads atomic.Int64
	example := func(name, class string) Example {
		return Example{Name: name, Class: class, Read: func() ([]byte, error) {
			reads.Add(1)
			var file bytes.Buffer
			err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 4, len(name))))
			return file.Bytes(), err
		}}
	}
	prepare := func(earlier *Set, side int, wantReads int64, examples ...Example) *Set {
		t.Helper()
		set, err := New(examples)
		if err == nil {
			set, err = set.PrepareSince(t.Context(), earlier, Preprocess{Width: side, Height: side, Channels: 1})
		}
		if got := reads.Swap(0); err != nil || got != wantReads || set.Len() != len(examples) {
			t.Fatalf("read %d images, want %d; error %v", got, wantReads, err)
		}
		return set
	}
	first := prepare(nil, 4, 2, example("a", "cat"), example("bb", "cat"))
	grown := []Example{example("a", "cat"), example("bb", "dog"), example("ccc", "dog")}
	second := prepare(first, 4, 1, grown...)
	resized := prepare(prepare(second, 4, 0, grown...), 8, 3, grown...)
	if !slices.Equal(second.Hashes(), resized.Hashes()) || !slices.Equal(second.Counts(), []int{1, 2}) {
		t.Errorf("the hashes are %v, want %v; the classes have %v images", second.Hashes(), resized.Hashes(), second.Counts())
	}
}
