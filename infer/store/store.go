// Package store opens the images that records name by key, in a folder or under a prefix in S3.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/setting"
)

// Store is a folder or a prefix, out of which no key leads. It is safe for concurrent use.
type Store struct {
	location string // ends in a slash
	open     func(ctx context.Context, key string) (io.ReadCloser, int64, error)
}

// New takes a folder, or s3://BUCKET/PREFIX. For S3 it finds credentials, the region and the endpoint as
// AWS's own tools do, and fails if the store says that the bucket is missing.
func New(ctx context.Context, location string) (_ *Store, err error) {
	s := &Store{location: strings.TrimRight(location, "/") + "/"}
	if rest, isS3 := strings.CutPrefix(s.location, "s3://"); isS3 {
		var b *bucket
		b, err = newBucket(ctx, rest)
		s.open = b.open
	} else if strings.Contains(location, "://") {
		err = errors.New("it must be a folder or s3://BUCKET/PREFIX")
	} else {
		var f *folder
		f, err = newFolder(location)
		s.open = f.open
	}
	if err != nil {
		return nil, setting.Invalid("images-from", location, "%w", err)
	}
	return s, nil
}

// Open gives an object and its size in bytes. The key is relative to the store, or has the store's location
// before it. An [infer.ImageError] says that the key is at fault. Any other error, and any from reading,
// is the store's, and the same call may succeed later.
func (s *Store) Open(ctx context.Context, key string) (object io.ReadCloser, size int64, err error) {
	if !filepath.IsLocal(s.location) || strings.HasPrefix(s.location, "s3://") { // In "photos", "photos/a" is a path of its own.
		key = strings.TrimPrefix(key, s.location)
	}
	if !isPlainKey(key) {
		return nil, 0, infer.ImageError{Err: fmt.Errorf(`the key %.200q is not a path within %s; give one such as "day1/cat.jpg"`, key, s.location)}
	}
	if object, size, err = s.open(ctx, key); err != nil {
		return nil, 0, fmt.Errorf("reading %.200q from %s: %w", key, s.location, err)
	}
	return object, size, nil
}

// isPlainKey refuses what a store, or a proxy before it, might take for a way up or another root.
func isPlainKey(key string) bool {
	return len(key) <= limit.KeyBytes && key != "." && fs.ValidPath(key) && !strings.ContainsFunc(key, unicode.IsControl) &&
		!slices.Contains(strings.Split(strings.ReplaceAll(key, `\`, "/"), "/"), "..")
}
