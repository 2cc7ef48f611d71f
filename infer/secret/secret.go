// Package secret reads passwords, tokens and certificates from files that are replaced while a server runs.
//
// Each function reads its files at once, and returns a function that gives their present value. Call that at
// each use, from any goroutine. It reads the files again by their paths, so it follows a link that is swapped,
// as Kubernetes does for a Secret. A replacement that is missing or broken is logged, and the last good
// value stays in use. The log may be nil.
package secret

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cnn/cnn/internal/bom"
)

// readInterval keeps a busy server from reading a file for every call.
const readInterval = 100 * time.Millisecond

// blankLines matches what is before a text's first line and after its last. A password may end in a space.
var blankLines = regexp.MustCompile(`^\s*[\r\n]|[\r\n]\s*$`)

// Text follows a password or a token, less what an editor adds around it. It is never empty.
func Text(file string, log *slog.Logger) (func() string, error) {
	return follow(log, []string{file}, func(contents [][]byte) (string, error) {
		if text := blankLines.ReplaceAllString(string(contents[0]), ""); strings.TrimSpace(text) != "" {
			return text, nil
		}
		return "", errors.New("the file is empty")
	})
}

// KeyPair follows a certificate and its key, in PEM files. A new one is taken once the two match.
func KeyPair(certFile, keyFile string, log *slog.Logger) (func() *tls.Certificate, error) {
	return follow(log, []string{certFile, keyFile}, func(contents [][]byte) (*tls.Certificate, error) {
		pair, err := tls.X509KeyPair(contents[0], contents[1])
		return &pair, err
	})
}

// Authorities follows the certificates to trust, in a PEM file.
func Authorities(file string, log *slog.Logger) (func() *x509.CertPool, error) {
	return follow(log, []string{file}, func(contents [][]byte) (*x509.CertPool, error) {
		if pool := x509.NewCertPool(); pool.AppendCertsFromPEM(contents[0]) {
			return pool, nil
		}
		return nil, errors.New("the file holds no certificate in PEM form")
	})
}

type followed[T any] struct {
	files []string
	parse func(contents [][]byte) (T, error)
	log   *slog.Logger

	mutex    sync.Mutex
	value    T
	contents [][]byte // what value was parsed from
	readAt   time.Time
	fault    string // the last that was logged, while it lasts
}

func follow[T any](log *slog.Logger, files []string, parse func([][]byte) (T, error)) (func() T, error) {
	f := &followed[T]{files: files, parse: parse, log: cmp.Or(log, slog.New(slog.DiscardHandler))}
	if _, err := f.read(); err != nil {
		return nil, err
	}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
			return func() T { return f.value }, nil // A pipe can be read only once, and a second try may block.
		}
	}
	return f.current, nil
}

func (f *followed[T]) current() T {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if time.Since(f.readAt) < readInterval {
		return f.value
	}
	changed, err := f.read()
	if changed {
		f.log.Info("took a replaced secret", "file", f.files[0])
	}
	if err == nil {
		f.fault = ""
	} else if err.Error() != f.fault {
		f.fault = err.Error()
		f.log.Warn("a replaced secret is bad; the old one stays in use", "error", err)
	}
	return f.value
}

// read compares contents, since a new secret often has the old one's size, and may have its time.
func (f *followed[T]) read() (changed bool, err error) {
	f.readAt = time.Now()
	contents := make([][]byte, len(f.files))
	for i, file := range f.files {
		if contents[i], err = os.ReadFile(file); err != nil {
			return false, err
		}
		contents[i] = bom.Decode(contents[i])
	}
	if slices.EqualFunc(contents, f.contents, bytes.Equal) {
		return false, nil
	}
	value, err := f.parse(contents)
	if err != nil {
		return false, fmt.Errorf("%s: %w", strings.Join(f.files, " with "), err)
	}
	f.value, f.contents = value, contents
	return true, nil
}
