package secret

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cnn/cnn/internal/servetest"
)

func TestTextFollowsASwappedLinkAndKeepsTheLastGoodValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		dir := t.TempDir()
		servetest.Mount(t, dir, map[string]string{"password": "first\n"})
		password, err := Text(filepath.Join(dir, "password"), slog.New(slog.NewTextHandler(&log, nil)))
		servetest.Check(t, err)
		for _, step := range []struct{ name, text, want string }{
			{"password", "other\n", "other"},
			{"password", "\n", "other"},
			{"renamed", "never", "other"},
			{"password", "\ufeff\r\n with spaces \r\n  \r\n", " with spaces "},
			{"password", "\xff\xfew\x00i\x00d\x00e\x00\r\x00\n\x00", "wide"},
		} {
			servetest.Mount(t, dir, map[string]string{step.name: step.text})
			for range 3 {
				if time.Sleep(readInterval); password() != step.want {
					t.Errorf("after %s=%q the password is %q", step.name, step.text, password())
				}
			}
		}
		if text := log.String(); strings.Count(text, "WARN") != 2 || strings.Count(text, "INFO") != 3 || strings.Contains(text, "other") {
			t.Errorf("want each change logged once, and no secret:\n%s", text)
		}
	})
}

func TestACertificateWaitsForItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		oldCert, oldKey := servetest.Certificate(t, "old")
		newCert, newKey := servetest.Certificate(t, "new")
		servetest.Mount(t, dir, map[string]string{"cert": oldCert, "key": oldKey})
		pair, err := KeyPair(filepath.Join(dir, "cert"), filepath.Join(dir, "key"), nil)
		servetest.Check(t, err)
		for _, step := range [][2]string{{oldKey, "old"}, {newKey, "new"}} {
			servetest.Mount(t, dir, map[string]string{"cert": newCert, "key": step[0]})
			if time.Sleep(readInterval); pair().Leaf.Subject.CommonName != step[1] {
				t.Errorf("the certificate is not the %s one", step[1])
			}
		}
	})
}

func TestABadFileFailsAtOnce(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty")
	servetest.Check(t, os.WriteFile(empty, nil, 0o600))
	for _, file := range []string{empty, empty + "-missing"} {
		_, text := Text(file, nil)
		_, pair := KeyPair(file, file, nil)
		_, authorities := Authorities(file, nil)
		for _, err := range []error{text, pair, authorities} {
			if err == nil || !strings.Contains(err.Error(), file) {
				t.Errorf("%s gave %v", file, err)
			}
		}
	}
}

func TestAPipeIsReadOnce(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs /dev/fd")
	}
	reader, writer, err := os.Pipe()
	servetest.Check(t, err)
	defer reader.Close()
	fmt.Fprintln(writer, "piped")
	servetest.Check(t, writer.Close())
	var log strings.Builder
	password, err := Text(fmt.Sprint("/dev/fd/", reader.Fd()), slog.New(slog.NewTextHandler(&log, nil)))
	servetest.Check(t, err)
	if time.Sleep(readInterval); password() != "piped" || log.Len() > 0 {
		t.Errorf("got %q, and the log %q", password(), &log)
	}
}
