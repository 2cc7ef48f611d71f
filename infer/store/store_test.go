package store

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/servetest"
)

var check = servetest.Check

// outcome is an object's text, or whose fault it is that there is none.
func outcome(t *testing.T, s *Store, key string) string {
	object, size, err := s.Open(t.Context(), key)
	if _, faulty := errors.AsType[infer.ImageError](err); faulty {
		return "key's fault"
	} else if err != nil {
		return "outage"
	}
	defer object.Close()
	text, err := io.ReadAll(object)
	if check(t, err); int64(len(text)) != size {
		t.Errorf("%s has %d bytes, not %d", key, len(text), size)
	}
	return string(text)
}

func expect(t *testing.T, s *Store, want string, keys ...string) {
	t.Helper()
	for _, key := range keys {
		if got := outcome(t, s, key); got != want {
			t.Errorf("%.80q: got %s, want %s", key, got, want)
		}
	}
}

var waysOut = []string{
	"../secret", "day/../../secret", `..\secret`, "/secret", "./day/a", "day//a", "day/", ".", "..", "a\x00", "a\nb", "\xff",
	strings.Repeat("a", 2000),
}

func TestNoKeyLeavesAFolder(t *testing.T) {
	home := t.TempDir()
	dir := filepath.Join(home, "photos")
	check(t, os.MkdirAll(filepath.Join(dir, "day"), 0o700))
	check(t, os.WriteFile(filepath.Join(dir, "day", "a"), []byte("image"), 0o600))
	check(t, os.WriteFile(filepath.Join(home, "secret"), []byte("secret"), 0o600))
	for link, target := range map[string]string{"in": "day/a", "out": "../secret", "up": "..", "whole": filepath.Join(home, "secret"), "loop": "loop"} {
		check(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	s, err := New(t.Context(), dir)
	check(t, err)
	expect(t, s, "image", "day/a", "in", dir+"/day/a")
	expect(t, s, "key's fault", waysOut...)
	expect(t, s, "key's fault", "out", "up/secret", "whole", "loop", "day", "day/a/b", "missing", strings.Repeat("a", 500),
		home+"/secret", dir+"/../secret")

	check(t, os.Rename(dir, dir+".away"))
	expect(t, s, "outage", "day/a")
	check(t, os.Mkdir(dir, 0o700)) // as a mount point with nothing mounted
	expect(t, s, "outage", "day/a")
	check(t, os.Rename(dir+".away/day", dir+"/day"))
	expect(t, s, "image", "day/a")
	expect(t, s, "key's fault", "missing")
}

// useEndpoint keeps the SDK from the user's files, from AWS and from an instance's metadata.
func useEndpoint(t *testing.T, endpoint string) {
	none := filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": endpoint, "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "us-east-1",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none, "AWS_PROFILE": "",
	} {
		t.Setenv(name, value)
	}
}

func TestS3TellsAKeysFaultFromAnOutage(t *testing.T) {
	var fault atomic.Pointer[string] // "STATUS CODE" for every request
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key, within := strings.CutPrefix(r.URL.Path, "/shop/photos/")
		if !within || r.URL.RawQuery != "" {
			t.Errorf("asked for %s", r.URL)
		}
		answer := map[string]string{
			"missing": "404 NoSuchKey", "private": "403 AccessDenied", checkKey: "403 AccessDenied", "moved": "307 TemporaryRedirect",
		}[key]
		if all := fault.Load(); all != nil {
			answer = *all
		} else if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/s3/aws4_request") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			answer = "301 PermanentRedirect"
		}
		status, code := http.StatusOK, ""
		if _, _ = fmt.Sscan(answer, &status, &code); status != http.StatusOK {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			key = "<Error><Code>" + code + "</Code></Error>"
		}
		_, _ = io.WriteString(w, key)
	}))
	defer server.Close()
	useEndpoint(t, server.URL)
	s, err := New(t.Context(), "s3://shop/photos")
	check(t, err)

	expect(t, s, "outage", "private") // Nothing shows yet that we may read anything.
	if _, _, err := s.Open(t.Context(), "private"); !errors.Is(err, serving.ErrKeyDenied) {
		t.Errorf("got %v", err)
	}
	for _, key := range []string{"day/a b+é.jpg", "a?acl#b", "%2e%2e/secret", "a..b"} {
		expect(t, s, key, key, "s3://shop/photos/"+key)
	}
	expect(t, s, "key's fault", waysOut...)
	expect(t, s, "key's fault", "missing", "private", "moved", "s3://shop/photos-2/a", "s3://other/photos/a")
	for _, answer := range []string{"403 AccessDenied", "400 ExpiredToken", "404 NoSuchBucket", "404", "429", "500 InternalError", "503 SlowDown"} {
		fault.Store(&answer)
		expect(t, s, "outage", "a")
		if _, err := New(t.Context(), "s3://shop/photos"); (err != nil) != (answer == "404 NoSuchBucket") {
			t.Errorf("a start at %s gave %v", answer, err)
		}
	}
	server.Close()
	_, err = New(t.Context(), "s3://shop/photos")
	check(t, err)
	expect(t, s, "outage", "a")
}

func TestAddressesAtAWS(t *testing.T) {
	for want, b := range map[string]*bucket{
		"https://shop.s3.eu-west-1.amazonaws.com/p/a%20b%2B":    {name: "shop", prefix: "p/"},
		"https://s3.eu-west-1.amazonaws.com/acme.shop/a%20b%2B": {name: "acme.shop"},
	} {
		if got := b.url("eu-west-1", "a b+"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWrongLocationsAreRefused(t *testing.T) {
	useEndpoint(t, "http://127.0.0.1:1")
	for _, location := range []string{"", "s3://", "s3://shop/../other", "s3://a@b/c", "gs://shop", "store.go", "missing"} {
		if _, err := New(t.Context(), location); err == nil || !strings.Contains(err.Error(), "images-from") {
			t.Errorf("%q gave %v", location, err)
		}
	}
}

func TestARelativeFoldersNameIsNotTakenOffAKey(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.MkdirAll("photos/photos", 0o700))
	check(t, os.WriteFile("photos/a", []byte("outer"), 0o600))
	check(t, os.WriteFile("photos/photos/a", []byte("inner"), 0o600))
	s, err := New(t.Context(), "photos")
	check(t, err)
	expect(t, s, "inner", "photos/a")
}
