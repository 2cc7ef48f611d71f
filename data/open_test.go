package data

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"image"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func (f files) and(more files) files {
	maps.Copy(f, more)
	return f
}

func (f files) zip() []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for path, content := range f {
		must(must(w.Create(path)).Write(content))
	}
	must(0, w.Close())
	return archive.Bytes()
}

func (f files) tar(more ...*tar.Header) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for path, content := range f {
		must(0, w.WriteHeader(&tar.Header{Name: "./" + path, Size: int64(len(content))}))
		must(w.Write(content))
	}
	for _, header := range more {
		must(0, w.WriteHeader(header))
	}
	_ = w.Close() // A header may promise content that does not follow.
	return archive.Bytes()
}

func gzipped(content []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(content))
	must(0, w.Close())
	return packed.Bytes()
}

func writeFile(t testing.TB, name string, content []byte) string {
	return filepath.Join(files{name: content}.write(t), name)
}

func TestLayoutsAsFoldersAndArchives(t *testing.T) {
	junk := []byte("\x00\x05\x16\x07junk")
	for name, c := range map[string]struct {
		content  files
		want     string
		warnings []string
	}{
		"clutter": {content: pictures("a/1.jpg", "b/1.jpg", ".ipynb_checkpoints/1.jpg", "a/.ipynb_checkpoints/1.jpg", "b/2.jpg", "a/2.jpg").and(files{
			".DS_Store": junk, "a/Thumbs.db": junk, "a/._1.jpg": junk, "__MACOSX/a/._1.jpg": junk, "README": []byte("BMW parts"), "b/notes.txt": []byte("P1 was late"),
		}), want: "train:a train:a train:b train:b"},
		"file names": {content: pictures("a/1.JPG", "a/2.jpeg", "a/3.jfif", "b/4", "b/5.2024").and(files{"b/6.jpg": pngOf(scene(9, 9, 9))}),
			want: "train:a train:a train:a train:b train:b train:b"},
		"class names": {content: pictures("train/sea lion/1.jpg", "train/caf\u00e9/1.jpg", "val/cafe\u0301/1.jpg", "train/猫/1.jpg", "val/猫/1.jpg", "val/sea lion/1.jpg"),
			want: "train:caf\u00e9 train:sea lion train:猫 val:caf\u00e9 val:sea lion val:猫"},
		"sub-folders": {content: pictures("a/x/1.jpg", "a/y/z/2.jpg", "b/3.jpg", "b/test/4.jpg"), want: "train:a train:a train:b train:b"},
		"wrappers":    {content: pictures("pets/v1/a/1.jpg", "pets/v1/a/2.jpg", "pets/v1/b/1.jpg", "pets/v1/b/2.jpg").and(files{"pets/README.md": junk}), want: "train:a train:a train:b train:b"},
		"splits": {content: pictures("set/Train/a/1.jpg", "set/Train/b/1.jpg", "set/VALID/b/1.jpg", "set/test/test/a/1.jpg"),
			want: "train:a train:b val:b test:a"},
		"splits with longer names": {content: pictures("training_set/a/1.jpg", "training_set/a/2.jpg", "training_set/b/1.jpg", "training_set/b/2.jpg", "Test_Set/a/1.jpg"),
			want: "test:a train:a train:a train:b train:b"},
		"splits with a prefix": {content: pictures("seg_train/seg_train/a/1.jpg", "seg_train/seg_train/b/1.jpg", "seg_test/seg_test/a/1.jpg", "seg_test/seg_test/b/1.jpg", "seg_pred/1.jpg"),
			want: "test:a test:b train:a train:b", warnings: []string{"beside the train, val and test folders"}},
		"CSV beside unlabelled splits": {content: pictures("train_images/1.jpg", "train_images/2.jpg", "test_images/3.jpg").and(files{"train.csv": []byte("train_images/1.jpg,a\ntrain_images/2.jpg,a\n")}),
			want: "train:a train:a"},
		"classes that speak of parts": {content: pictures("test tube/1.jpg", "test tube/2.jpg", "train station/1.jpg", "train station/2.jpg"),
			want: "train:test tube train:test tube train:train station train:train station"},
		"a split taken for a class": {content: pictures("holdout/a/1.jpg", "holdout/b/1.jpg", "train/a/1.jpg", "train/b/1.jpg"),
			want: "train:holdout train:holdout train:train train:train", warnings: []string{`name the others val or test: "train"`}},
		"a class called train": {content: pictures("car/1.jpg", "car/2.jpg", "train/1.jpg", "train/2.jpg"), want: "train:car train:car train:train train:train"},
		"an unlabelled test part": {content: pictures("train/a/1.jpg", "train/a/2.jpg", "train/b/1.jpg", "train/b/2.jpg", "test/1.jpg", "test/2.jpg"),
			want: "train:a train:a train:b train:b", warnings: []string{"2 images lie in no class folder"}},
		"empty and lone classes": {content: pictures("a/1.jpg", "a/2.jpg", "lone/1.jpg").and(files{"none/": nil}),
			want: "train:a train:a train:lone", warnings: []string{`no images: "none"`, `not scored: "lone"`}},
		"broken files": {content: pictures("a/1.jpg", "a/2.jpg", "b/1.jpg", "b/2.jpg").and(files{"a/cut.jpg": jpegOf(scene(9, 64, 64))[:900], "b/empty.png": nil}),
			want: "train:a train:a train:b train:b", warnings: []string{"cut.jpg: the jpeg file is cut off", "empty.png: the file is empty", "2 files"}},
		"IDX": {content: files{
			"MNIST/raw/train-images-idx3-ubyte.gz": gzipped(idxImages(4)), "MNIST/raw/train-images-idx3-ubyte": idxImages(4),
			"MNIST/raw/train-labels-idx1-ubyte.gz": gzipped(idxLabels(7, 10, 7, 10)),
			"MNIST/raw/t10k-images.idx3-ubyte":     idx([]uint32{1, 2, 2}, 9, 9, 9, 9), "MNIST/raw/t10k-labels.idx1-ubyte": idxLabels(7),
		}, want: "test:7 train:7 train:10 train:7 train:10"},
		"CSV beside images": {content: pictures("images/1.jpg", "images/2.jpg").and(files{"labels.csv": []byte("images/1.jpg,a\nimages/2.jpg,a\n")}),
			want: "train:a train:a"},
		"names in two cases": {content: files{"set.csv": []byte("Cat,1,2,3,4\nCat,1,2,3,5\ncat,1,2,3,6\ncat,1,2,3,7\n")},
			want: "train:Cat train:Cat train:cat train:cat", warnings: []string{`only in case: "Cat", "cat"`}},
		"CSV parts": {content: files{"mnist_train.csv": []byte("3,1,2,3,4\n3,4,3,2,1\n"), "mnist_test.csv": []byte("3,0,0,0,9\n")}, want: "test:3 train:3 train:3"},
	} {
		t.Run(name, func(t *testing.T) {
			folder := load(t, c.content.write(t))
			for _, set := range []*Set{
				folder, load(t, writeFile(t, "set.zip", c.content.zip())),
				load(t, writeFile(t, "set.tar", c.content.tar())), load(t, writeFile(t, "set.TAR.GZ", gzipped(c.content.tar()))),
			} {
				equal(t, "images", census(set), c.want)
				equal(t, "hashes", set.Hashes(), folder.Hashes())
				warnings := set.Report().Warnings()
				if mentions(t, warnings, c.warnings...); len(warnings) != len(c.warnings) {
					t.Errorf("warnings: %q", warnings)
				}
			}
		})
	}
}

func TestLinksAreFollowedOnce(t *testing.T) {
	base := pictures("set/a/1.jpg", "set/b/1.jpg", "elsewhere/1.jpg", "elsewhere/2.jpg", "single.jpg", "other/1.jpg").write(t)
	for link, target := range map[string]string{
		"set/c": "../elsewhere", "set/a/loop": "..", "set/a/up": "../..", "set/a/also-b": "../b", "set/b/2.jpg": "../../single.jpg",
		"elsewhere/self": ".", "set/b/gone.jpg": "nowhere", "link-to-set": "set",
	} {
		if err := os.Symlink(target, filepath.Join(base, link)); err != nil {
			t.Skip("no symbolic links here:", err)
		}
	}
	set := load(t, filepath.Join(base, "link-to-set"))
	equal(t, "images", census(set), "train:a train:b train:b train:c train:c")
	mentions(t, set.Skipped(), "gone.jpg")
}

func TestArchiveEntriesGoNowhere(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	archive := writeFile(t, "set.tgz", gzipped(pictures("../a/1.jpg", "b/1.jpg").tar(
		&tar.Header{Name: "b/2.jpg", Typeflag: tar.TypeSymlink, Linkname: "1.jpg"},
		&tar.Header{Name: "b/3.jpg", Typeflag: tar.TypeLink, Linkname: "./b/1.jpg"},
		&tar.Header{Name: "b/4.jpg", Typeflag: tar.TypeSymlink, Linkname: writeFile(t, "outside.jpg", jpegOf(scene(5, 8, 8)))},
	)))
	set := load(t, archive)
	equal(t, "images", census(set), "train:a train:b train:b train:b")
	mentions(t, set.Skipped(), "4.jpg", "does not exist")
	check(t, set.Close())
	equal(t, "files beside the archive", len(must(os.ReadDir(filepath.Dir(archive)))), 1)
	equal(t, "temporary files", len(must(os.ReadDir(scratch))), 0)
}

func TestDataThatCannotBeUsedSaysWhy(t *testing.T) {
	good := pictures("a/1.jpg", "a/2.jpg", "b/1.jpg")
	bomb := files{}.tar(&tar.Header{Name: "a/1.jpg", Size: 1 << 40})
	for why, path := range map[string]string{
		"missing: no such file":   filepath.Join(t.TempDir(), "missing"),
		"no images found":         files{"a/": nil, "README": []byte("hello")}.write(t),
		"no class folders":        pictures("1.jpg", "2.jpg").write(t),
		`only one class, "cats"`:  pictures("cats/1.jpg", "cats/2.jpg").write(t),
		`none in "dogs"`:          pictures("cats/1.jpg", "cats/2.jpg").and(files{"dogs/": nil}).write(t),
		`training image of class`: pictures("train/a/1.jpg", "train/b/1.jpg", "val/c/1.jpg").write(t),
		"no image can be held":    pictures("a/1.jpg", "b/1.jpg").write(t),
		"2 of 3 images cannot":    pictures("a/1.jpg").and(files{"b/1.jpg": nil, "b/2.jpg": nil}).write(t),
		"not a data set":          writeFile(t, "cat.jpg", good["a/1.jpg"]),
		"zip: the archive is cut": writeFile(t, "set.zip", good.zip()[:900]),
		"tar: the archive is cut": writeFile(t, "set.tar", good.tar()[:900]),
		"tgz: the archive is cut": writeFile(t, "set.tgz", gzipped(good.tar())[:900]),
		"limit of 128 GiB":        writeFile(t, "bomb.tgz", gzipped(bomb)),
	} {
		set, err := Open(path)
		if err == nil {
			set, err = set.Prepare(t.Context(), tiny, PrepareConfig{})
		}
		if err == nil {
			_, _, err = set.Split(SplitConfig{})
		}
		mentions(t, err, why)
	}
}

func TestCancellingStopsOpenAndPrepare(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	root := pictures("a/1.jpg", "b/1.jpg").write(t)
	_, openErr := OpenContext(ctx, root)
	_, prepareErr := must(Open(root)).Prepare(ctx, tiny, PrepareConfig{})
	if !errors.Is(openErr, context.Canceled) || !errors.Is(prepareErr, context.Canceled) {
		t.Error(openErr, prepareErr)
	}
}

func TestList(t *testing.T) {
	loose := pictures("x/b.jpg", "x/deep/a", "x/.hidden/c.jpg").and(files{"x/README": []byte("hello")})
	table := []byte("label,p0,p1,p2,p3\n7,1,2,3,4\n8,5,6,7,8\n9,1\n")
	t.Chdir(loose.and(files{"notes.txt": nil, "x.zip": loose.zip(), "x.tgz": gzipped(loose.tar()), "t/set.csv": table, "u/notes.csv": nil}).write(t))
	for paths, want := range map[string]string{
		"x notes.txt": "x/b.jpg:16 x/deep/a:16 notes.txt:0",
		"x.zip x.tgz": "x.zip/x/b.jpg:16 x.zip/x/deep/a:16 x.tgz/x/b.jpg:16 x.tgz/x/deep/a:16",
		"missing x":   "missing:0 x/b.jpg:16 x/deep/a:16",
		"t":           "t/set.csv:2:2 t/set.csv:3:2 t/set.csv:4:0",
		"t/set.csv":   "t/set.csv:2:2 t/set.csv:3:2 t/set.csv:4:0",
	} {
		listing := must(List(t.Context(), strings.Fields(paths)...))
		var got []string // each name, and its picture's width
		for i := range listing.Len() {
			file, err := listing.Read(i)
			direct, viaFile := make([]float32, tiny.Len()), make([]float32, tiny.Len())
			if err == nil {
				err = tiny.FromBytes(viaFile, file)
			}
			equal(t, "error", fmt.Sprint(listing.Tensor(direct, i, tiny)), fmt.Sprint(err))
			equal(t, "tensor", direct, viaFile)
			header, _, _ := image.DecodeConfig(bytes.NewReader(file))
			got = append(got, fmt.Sprint(filepath.ToSlash(listing.Name(i)), ":", header.Width))
		}
		equal(t, paths, strings.Join(got, " "), want)
		check(t, listing.Close())
	}
	equal(t, "beside a table of something else", must(List(t.Context(), "u")).Len(), 0)
}

func FuzzArchive(f *testing.F) {
	content := files{"a/1.pgm": []byte("P5 1 1 255 a"), "b/1.pgm": []byte("P5 1 1 255 b"), "c/": nil}
	f.Add(content.zip(), uint8(0))
	f.Add(content.tar(), uint8(1))
	f.Add(gzipped(content.tar()), uint8(2))
	f.Fuzz(func(t *testing.T, archive []byte, kind uint8) {
		set, err := Open(writeFile(t, []string{"set.zip", "set.tar", "set.tgz"}[kind%3], archive))
		if err != nil {
			return
		}
		if set.Len() == 0 || slices.Contains(set.Counts(), 0) {
			t.Errorf("classes without images: %v", set.Counts())
		}
		check(t, set.Close())
	})
}
