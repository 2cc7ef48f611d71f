package zoo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cnn/cnn/internal/atomicfile"
)

const (
	defaultEndpoint = "https://huggingface.co"
	defaultPatience = 60 * time.Second
	mostRedirects   = 10
)

var (
	errChecksum    = errors.New("its checksum is wrong")
	errUnreachable = errors.New("check the network, or set HF_ENDPOINT to a mirror")
)

// hub fetches files from a Hugging Face hub into a cache with huggingface_hub's layout.
type hub struct {
	endpoint *url.URL
	token    string // empty where it may not be sent
	cache    string
	offline  bool
	patience time.Duration // how long a download may stand still
}

// hubFile is one file at one revision.
type hubFile struct {
	repository, revision, name string
	sum                        string // SHA-256, in hex; empty if it is not pinned
	mostBytes                  int64
}

func hubFromEnvironment() (hub, error) {
	endpoint, err := url.Parse(cmp.Or(strings.TrimSpace(os.Getenv("HF_ENDPOINT")), defaultEndpoint))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http" {
		return hub{}, errors.New("HF_ENDPOINT is not an address such as " + defaultEndpoint)
	}
	h := hub{
		endpoint: endpoint,
		token:    strings.TrimSpace(os.Getenv("HF_TOKEN")),
		offline:  isSet("HF_HUB_OFFLINE"),
		patience: defaultPatience,
	}
	if endpoint.Scheme != "https" || isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		h.token = ""
	}
	if seconds, err := strconv.ParseFloat(os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT"), 64); err == nil && seconds > 0 {
		h.patience = time.Duration(min(seconds, 1e6) * float64(time.Second))
	}
	h.cache = cmp.Or(os.Getenv("HF_HUB_CACHE"),
		filepath.Join(cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache"), "huggingface")), "hub"))
	if rest, inHome := strings.CutPrefix(filepath.ToSlash(h.cache), "~/"); inHome {
		home, err := os.UserHomeDir()
		if err != nil {
			return hub{}, fmt.Errorf("there is nowhere to keep the weights (%w); set HF_HOME to a folder", err)
		}
		h.cache = filepath.Join(home, rest)
	}
	return h, nil
}

// isSet reads a switch as huggingface_hub does.
func isSet(variable string) bool {
	return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv(variable)))
}

func (h hub) folder(repository string) string {
	return filepath.Join(h.cache, "models--"+strings.ReplaceAll(repository, "/", "--"))
}

func (h hub) path(file hubFile) string {
	return filepath.Join(h.folder(file.repository), "snapshots", file.revision, file.name)
}

func makeFolderFor(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return fmt.Errorf("%w; set HF_HOME to a folder that can be written", err)
	}
	return nil
}

// read passes a file to parse, and succeeds only if any checksum is right. The hub is asked only
// when the cache lacks the file or holds a damaged copy.
func (h hub) read(ctx context.Context, file hubFile, progress func(done, total int64), parse func(r io.Reader, size int64) error) error {
	path := h.path(file)
	err := readChecked(path, file, parse)
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errChecksum) {
		return err
	}
	state := "is not in the cache"
	if errors.Is(err, errChecksum) {
		state = "is damaged in the cache"
	}
	if err := h.fetch(file, state, func() error { return h.download(ctx, file, progress) }); err != nil {
		return err
	}
	return readChecked(path, file, parse)
}

// fetch runs a request about a file that is in the given state, and says what to do if the hub is out of reach.
func (h hub) fetch(file hubFile, state string, request func() error) error {
	elsewhere := fmt.Sprintf("run cnn inspect %s on a machine with a network, and copy %s from its cache into %s",
		file.repository, filepath.Base(h.folder(file.repository)), h.cache)
	if h.offline {
		return fmt.Errorf("%s %s, and HF_HUB_OFFLINE forbids a download; unset it, or %s", file.name, state, elsewhere)
	}
	err := request()
	if errors.Is(err, errUnreachable) {
		err = fmt.Errorf("%w; or %s", err, elsewhere)
	}
	if err != nil {
		return fmt.Errorf("%s %s, and cannot be downloaded from %s: %w", file.name, state, h.endpoint.Redacted(), err)
	}
	return nil
}

// readChecked hashes a file while it is parsed, so that the check adds little to the time of a start.
func readChecked(path string, file hubFile, parse func(r io.Reader, size int64) error) error {
	cached, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = cached.Close() }()
	info, err := cached.Stat()
	if err != nil {
		return err
	}
	if info.Size() > file.mostBytes {
		return errChecksum
	}
	checked := make(chan error, 1)
	if file.sum == "" {
		checked <- nil
	} else {
		go func() { checked <- copyChecked(io.Discard, io.NewSectionReader(cached, 0, info.Size()), file) }()
	}
	err = parse(io.NewSectionReader(cached, 0, info.Size()), info.Size())
	if err = cmp.Or(<-checked, err); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func copyChecked(w io.Writer, r io.Reader, file hubFile) error {
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(w, hash), io.LimitReader(r, file.mostBytes+1))
	switch {
	case err != nil:
		return err
	case file.sum != "" && hex.EncodeToString(hash.Sum(nil)) != file.sum:
		return errChecksum
	case size > file.mostBytes:
		return fmt.Errorf("it is over the limit of %d bytes", file.mostBytes)
	}
	return nil
}

// download puts a file in the cache, whole and checked or not at all.
func (h hub) download(ctx context.Context, file hubFile, progress func(done, total int64)) (err error) {
	pinned := file.sum != ""
	if !pinned {
		if file.sum, err = h.announcedSum(ctx, file); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(h.patience, func() { cancel(fmt.Errorf("nothing arrived for %v", h.patience)) })
	defer watchdog.Stop()

	response, err := h.ask(ctx, http.MethodGet, file)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if err := makeFolderFor(h.path(file)); err != nil {
		return err
	}
	total := file.mostBytes
	if !pinned {
		total = response.ContentLength
	}
	var done int64
	var broken error
	watched := readerFunc(func(p []byte) (int, error) {
		n, err := response.Body.Read(p)
		watchdog.Reset(h.patience)
		if done += int64(n); progress != nil && total > 0 {
			progress(min(done, total), total)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			broken = cmp.Or(context.Cause(ctx), err)
		}
		return n, err
	})
	err = atomicfile.Write(h.path(file), func(w io.Writer) error { return copyChecked(w, watched, file) })
	switch {
	case broken != nil:
		return fmt.Errorf("it broke off after %d bytes (%w); try again", done, broken)
	case errors.Is(err, errChecksum):
		return fmt.Errorf("%w, so it was thrown away; try again, and check any proxy or HF_ENDPOINT", errChecksum)
	}
	return err
}

// ask tries without the token first. The zoo's models are public, so only an endpoint that turns
// strangers away, such as a company's mirror, ever sees it.
func (h hub) ask(ctx context.Context, method string, file hubFile) (*http.Response, error) {
	address := h.endpoint.JoinPath(file.repository, "resolve", file.revision, file.name)
	response, err := send(ctx, method, address, "")
	if err == nil && h.token != "" && wantsToken(response) && sameOrigin(response.Request.URL, address) {
		_ = response.Body.Close()
		response, err = send(ctx, method, address, h.token)
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK || describes(response) {
		return response, nil
	}
	_ = response.Body.Close()
	advice := "try again later"
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		advice = "check HF_TOKEN, which is sent only over https and without HF_HUB_DISABLE_IMPLICIT_TOKEN"
	case http.StatusNotFound:
		advice = "check that HF_ENDPOINT serves " + file.repository
	}
	if file.revision == "main" && response.StatusCode < http.StatusTooManyRequests { // The hub answers 401 for a name that it lacks.
		advice = "check the name on huggingface.co/timm, or " + advice
	}
	return nil, fmt.Errorf("the answer was %d %s; %s", response.StatusCode, http.StatusText(response.StatusCode), advice)
}

// wantsToken counts a rate limit too, since the hub's is lower for those who are not logged in.
func wantsToken(response *http.Response) bool {
	return slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}, response.StatusCode)
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// describes reports whether a redirect is already the answer to a HEAD request: what the hub knows of the file.
func describes(response *http.Response) bool {
	return response.Request.Method == http.MethodHead && response.StatusCode/100 == 3 && response.Header.Get(commitHeader) != ""
}

func send(ctx context.Context, method string, address *url.URL, token string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Close = true // Leaves no connection, and so no goroutine, behind.
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// The hub redirects to its storage, and net/http would pass the token on to a subdomain or another port.
	client := http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if describes(next.Response) {
			return http.ErrUseLastResponse
		}
		if !sameOrigin(next.URL, address) {
			next.Header.Del("Authorization")
		}
		if len(earlier) >= mostRedirects {
			return errors.New("too many redirects")
		}
		return nil
	}}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok { // Its own text would show the signed address.
		return nil, fmt.Errorf("%w; %w", cmp.Or(context.Cause(ctx), failure.Err), errUnreachable)
	}
	return response, err
}

type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
