package dataset

import (
	"archive/tar"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

func TestLinksAreFollowedOnce(t *testing.T) {
	base := datatest.Pictures("set/a/1.jpg", "set/b/1.jpg", "elsewhere/1.jpg", "elsewhere/2.jpg", "single.jpg", "other/1.jpg").Write(t)
	for link, target := range map[string]string{
		"set/c": "../elsewhere", "set/a/loop": "..", "set/a/up": "../..", "set/a/also-b": "../b", "set/b/2.jpg": "../../single.jpg",
		"elsewhere/self": ".", "set/b/gone.jpg": "nowhere", "link-to-set": "set",
	} {
		if err := os.Symlink(target, filepath.Join(base, link)); err != nil {
			t.Skip("no symbolic links here:", err)
		}
	}
	set := load(t, filepath.Join(base, "link-to-set"))
	expect.Equal(t, "images", partsAndLabels(set), "train:a train:b train:b train:c train:c")
	expect.Mentions(t, set.Skipped, "gone.jpg")
}

func TestArchiveEntriesGoNowhere(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	archive := datatest.WriteFile(t, "set.tgz", datatest.Gzipped(datatest.Pictures("../a/1.jpg", "b/1.jpg").Tar(
		&tar.Header{Name: "b/2.jpg", Typeflag: tar.TypeSymlink, Linkname: "1.jpg"},
		&tar.Header{Name: "b/3.jpg", Typeflag: tar.TypeLink, Linkname: "./b/1.jpg"},
		&tar.Header{Name: "b/4.jpg", Typeflag: tar.TypeSymlink, Linkname: datatest.WriteFile(t, "outside.jpg", datatest.JPEG(datatest.Scene(5, 8, 8)))},
	)))
	set := load(t, archive)
	expect.Equal(t, "images", partsAndLabels(set), "train:a train:b train:b train:b")
	expect.Mentions(t, set.Skipped, "4.jpg", "does not exist")
	expect.NoError(t, set.Close())
	expect.Equal(t, "files beside the archive", len(must(os.ReadDir(filepath.Dir(archive)))), 1)
	expect.Equal(t, "temporary files", len(must(os.ReadDir(scratch))), 0)
}

func FuzzArchive(f *testing.F) {
	content := datatest.Files{"a/1.pgm": []byte("P5 1 1 255 a"), "b/1.pgm": []byte("P5 1 1 255 b"), "c/": nil}
	f.Add(content.Zip(), uint8(0))
	f.Add(content.Tar(), uint8(1))
	f.Add(datatest.Gzipped(content.Tar()), uint8(2))
	f.Fuzz(func(t *testing.T, archive []byte, kind uint8) {
		set, err := Open(t.Context(), datatest.WriteFile(t, []string{"set.zip", "set.tar", "set.tgz"}[kind%3], archive))
		if err != nil {
			return
		}
		if len(set.Entries) == 0 || slices.ContainsFunc(set.Entries, func(e Entry) bool { return len(e.Labels) == 0 }) {
			t.Errorf("no images, or one with no label: %v", set.Entries)
		}
		expect.NoError(t, set.Close())
	})
}

func TestHugeFileIsRefusedUnread(t *testing.T) {
	path := filepath.Join(datatest.Files{"a.jpg": nil}.Write(t), "a.jpg")
	expect.NoError(t, os.Truncate(path, 300<<20))
	_, err := ReadFile(path)
	expect.Mentions(t, err, "limit of 256 MiB")
}
