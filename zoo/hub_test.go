package zoo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

const content = "the weights"

var weights = hubFile{"timm/net", "abc", "model.safetensors", fmt.Sprintf("%x", sha256.Sum256([]byte(content))), int64(len(content))}

func serveWeights(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) }

// mockHub points the environment at a local server and an empty cache.
func mockHub(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"HF_ENDPOINT": server.URL + "/", "HF_HOME": t.TempDir(), "HF_TOKEN": "secret",
		"HF_HUB_CACHE": "", "HF_HUB_OFFLINE": "", "HF_HUB_DOWNLOAD_TIMEOUT": "", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "",
	} {
		t.Setenv(name, value)
	}
	return server
}

func fetch(ctx context.Context, progress func(done, total int64)) error {
	var got []byte
	err := must(hubFromEnvironment()).read(ctx, weights, progress, func(r io.Reader, _ int64) (err error) {
		got, err = io.ReadAll(r)
		return err
	})
	if err == nil && string(got) != content {
		panic("wrong content was accepted")
	}
	return err
}

func wantEmptyCache(t *testing.T) {
	t.Helper()
	must(0, filepath.WalkDir(os.Getenv("HF_HOME"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Errorf("%s was left behind", path)
		}
		return err
	}))
}

func TestOneDownloadServesOfflineAndIsMendedIfDamaged(t *testing.T) {
	var requests atomic.Int32
	mockHub(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path != "/timm/net/resolve/abc/model.safetensors" {
			t.Errorf("%s was asked for", r.URL.Path)
		}
		serveWeights(w, r)
	})
	var last [2]int64
	must(0, fetch(t.Context(), func(done, total int64) { last = [2]int64{done, total} }))
	must(0, fetch(t.Context(), nil))
	if requests.Load() != 1 || last != [2]int64{weights.mostBytes, weights.mostBytes} {
		t.Errorf("%d requests, and progress ended at %v", requests.Load(), last)
	}

	cached := filepath.Join(os.Getenv("HF_HOME"), "hub", "models--timm--net", "snapshots", "abc", "model.safetensors")
	must(0, os.Truncate(cached, 3))
	t.Setenv("HF_HUB_OFFLINE", "1")
	wantError(t, fetch(t.Context(), nil), "damaged in the cache, and HF_HUB_OFFLINE")
	t.Setenv("HF_HUB_OFFLINE", "0")
	must(0, fetch(t.Context(), nil))
	if requests.Load() != 2 {
		t.Errorf("%d requests, want 2", requests.Load())
	}
}

func TestBadDownloadsLeaveNothing(t *testing.T) {
	startThen := func(next func(*http.Request)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, content[:4])
			w.(http.Flusher).Flush()
			next(r)
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"broke off after 4 bytes": startThen(func(*http.Request) { panic(http.ErrAbortHandler) }),
		"nothing arrived":         startThen(func(r *http.Request) { <-r.Context().Done() }),
		"checksum is wrong":       func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, strings.ToUpper(content)) },
		"404 Not Found":           http.NotFound,
		"check HF_TOKEN":          func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"too many redirects":      func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/again", http.StatusFound) },
		"thrown away": func(w http.ResponseWriter, _ *http.Request) { // It never ends.
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, content)
			}
		},
	} {
		mockHub(t, handler)
		if want == "nothing arrived" {
			t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.05")
		}
		wantError(t, fetch(t.Context(), nil), want)
		wantEmptyCache(t)
	}
}

func TestNoNetwork(t *testing.T) {
	// The server hangs up on every connection, and so keeps its port from anyone else.
	server := mockHub(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for _, name := range []string{"zoo/resnet18", "timm/resnet18.tv_in1k"} {
		_, err := Open(t.Context(), name)
		for _, want := range []string{name, "not in the cache", server.URL, "check the network", "run cnn inspect timm/resnet18.", "models--timm--resnet18."} {
			wantError(t, err, want)
		}
	}
	wantEmptyCache(t)
}

func TestCancellingADownload(t *testing.T) {
	mockHub(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, content[:4])
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := fetch(ctx, func(int64, int64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantEmptyCache(t)
}

func TestTheTokenGoesOnlyToAnEndpointThatAsksOverHTTPS(t *testing.T) {
	for name, c := range map[string]struct {
		serve                          func(http.Handler) *httptest.Server
		disable                        string
		hubAsks, storageAsks, wantSent bool
	}{
		"a private mirror":   {serve: httptest.NewTLSServer, hubAsks: true, wantSent: true},
		"a public mirror":    {serve: httptest.NewTLSServer},
		"plain HTTP":         {serve: httptest.NewServer, hubAsks: true},
		"switched off":       {serve: httptest.NewTLSServer, hubAsks: true, disable: "True"},
		"its storage asking": {serve: httptest.NewTLSServer, storageAsks: true},
	} {
		t.Run(name, func(t *testing.T) {
			storage := c.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "" {
					t.Error("the token reached another server")
				}
				if c.storageAsks {
					w.WriteHeader(http.StatusForbidden)
				}
				serveWeights(w, r)
			}))
			defer storage.Close()
			var sent atomic.Bool
			endpoint := c.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				hasToken := r.Header.Get("Authorization") == "Bearer secret"
				sent.CompareAndSwap(false, hasToken)
				switch {
				case c.hubAsks && !hasToken:
					w.WriteHeader(http.StatusUnauthorized)
				case r.URL.Path == "/moved":
					http.Redirect(w, r, storage.URL, http.StatusFound)
				default:
					http.Redirect(w, r, "/moved", http.StatusFound)
				}
			}))
			defer endpoint.Close()
			mockHub(t, serveWeights)
			t.Setenv("HF_ENDPOINT", endpoint.URL)
			t.Setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", c.disable)
			usual := http.DefaultTransport
			http.DefaultTransport = endpoint.Client().Transport // It trusts the test servers.
			defer func() { http.DefaultTransport = usual }()

			err := fetch(t.Context(), nil)
			if admitted := c.hubAsks == c.wantSent && !c.storageAsks; sent.Load() != c.wantSent || (err == nil) != admitted {
				t.Errorf("the token was sent: %v; the error is %v", sent.Load(), err)
			}
		})
	}
}
