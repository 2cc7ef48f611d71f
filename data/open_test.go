package data

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/imaging"
)

func TestLayoutsAsFoldersAndArchives(t *testing.T) {
	junk := []byte("\x00\x05\x16\x07junk")
	for name, c := range map[string]struct {
		content  datatest.Files
		want     string
		warnings []string
	}{
		"clutter": {content: datatest.Pictures("a/1.jpg", "b/1.jpg", ".ipynb_checkpoints/1.jpg", "a/.ipynb_checkpoints/1.jpg", "b/2.jpg", "a/2.jpg").And(datatest.Files{
			".DS_Store": junk, "a/Thumbs.db": junk, "a/._1.jpg": junk, "__MACOSX/a/._1.jpg": junk, "README": []byte("BMW parts"), "b/notes.txt": []byte("P1 was late"),
		}), want: "train:a train:a train:b train:b"},
		"file names": {content: datatest.Pictures("a/1.JPG", "a/2.jpeg", "a/3.jfif", "b/4", "b/5.2024").And(datatest.Files{"b/6.jpg": datatest.PNG(datatest.Scene(9, 9, 9))}),
			want: "train:a train:a train:a train:b train:b train:b"},
		"class names": {content: datatest.Pictures("train/sea lion/1.jpg", "train/caf\u00e9/1.jpg", "val/cafe\u0301/1.jpg", "train/猫/1.jpg", "val/猫/1.jpg", "val/sea lion/1.jpg"),
			want: "train:caf\u00e9 train:sea lion train:猫 val:caf\u00e9 val:sea lion val:猫"},
		"sub-folders": {content: datatest.Pictures("a/x/1.jpg", "a/y/z/2.jpg", "b/3.jpg", "b/test/4.jpg"), want: "train:a train:a train:b train:b"},
		"wrappers":    {content: datatest.Pictures("pets/v1/a/1.jpg", "pets/v1/a/2.jpg", "pets/v1/b/1.jpg", "pets/v1/b/2.jpg").And(datatest.Files{"pets/README.md": junk}), want: "train:a train:a train:b train:b"},
		"splits": {content: datatest.Pictures("set/Train/a/1.jpg", "set/Train/b/1.jpg", "set/VALID/b/1.jpg", "set/test/test/a/1.jpg"),
			want: "train:a train:b val:b test:a"},
		"splits with longer names": {content: datatest.Pictures("training_set/a/1.jpg", "training_set/a/2.jpg", "training_set/b/1.jpg", "training_set/b/2.jpg", "Test_Set/a/1.jpg"),
			want: "test:a train:a train:a train:b train:b"},
		"splits with a prefix": {content: datatest.Pictures("seg_train/seg_train/a/1.jpg", "seg_train/seg_train/b/1.jpg", "seg_test/seg_test/a/1.jpg", "seg_test/seg_test/b/1.jpg", "seg_pred/1.jpg"),
			want: "test:a test:b train:a train:b", warnings: []string{"beside the train, val and test folders"}},
		"CSV beside unlabelled splits": {content: datatest.Pictures("train_images/1.jpg", "train_images/2.jpg", "test_images/3.jpg").And(datatest.Files{"train.csv": []byte("train_images/1.jpg,a\ntrain_images/2.jpg,a\n")}),
			want: "train:a train:a"},
		"classes that speak of parts": {content: datatest.Pictures("test tube/1.jpg", "test tube/2.jpg", "train station/1.jpg", "train station/2.jpg"),
			want: "train:test tube train:test tube train:train station train:train station"},
		"a split taken for a class": {content: datatest.Pictures("holdout/a/1.jpg", "holdout/b/1.jpg", "train/a/1.jpg", "train/b/1.jpg"),
			want: "train:holdout train:holdout train:train train:train", warnings: []string{`name the others val or test: "train"`}},
		"a class called train": {content: datatest.Pictures("car/1.jpg", "car/2.jpg", "train/1.jpg", "train/2.jpg"), want: "train:car train:car train:train train:train"},
		"an unlabelled test part": {content: datatest.Pictures("train/a/1.jpg", "train/a/2.jpg", "train/b/1.jpg", "train/b/2.jpg", "test/1.jpg", "test/2.jpg"),
			want: "train:a train:a train:b train:b", warnings: []string{"2 images lie in no class folder"}},
		"empty and lone classes": {content: datatest.Pictures("a/1.jpg", "a/2.jpg", "lone/1.jpg").And(datatest.Files{"none/": nil}),
			want: "train:a train:a train:lone", warnings: []string{`no images: "none"`, `not scored: "lone"`}},
		"broken files": {content: datatest.Pictures("a/1.jpg", "a/2.jpg", "b/1.jpg", "b/2.jpg").And(datatest.Files{"a/cut.jpg": datatest.JPEG(datatest.Scene(9, 64, 64))[:900], "b/empty.png": nil}),
			want: "train:a train:a train:b train:b", warnings: []string{"cut.jpg: the jpeg file is cut off", "empty.png: the file is empty", "2 files"}},
		"IDX": {content: datatest.Files{
			"MNIST/raw/train-images-idx3-ubyte.gz": datatest.Gzipped(datatest.IDXImages(4)), "MNIST/raw/train-images-idx3-ubyte": datatest.IDXImages(4),
			"MNIST/raw/train-labels-idx1-ubyte.gz": datatest.Gzipped(datatest.IDXLabels(7, 10, 7, 10)),
			"MNIST/raw/t10k-images.idx3-ubyte":     datatest.IDX([]uint32{1, 2, 2}, 9, 9, 9, 9), "MNIST/raw/t10k-labels.idx1-ubyte": datatest.IDXLabels(7),
		}, want: "test:7 train:7 train:10 train:7 train:10"},
		"CSV beside images": {content: datatest.Pictures("images/1.jpg", "images/2.jpg").And(datatest.Files{"labels.csv": []byte("images/1.jpg,a\nimages/2.jpg,a\n")}),
			want: "train:a train:a"},
		"names in two cases": {content: datatest.Files{"set.csv": []byte("Cat,1,2,3,4\nCat,1,2,3,5\ncat,1,2,3,6\ncat,1,2,3,7\n")},
			want: "train:Cat train:Cat train:cat train:cat", warnings: []string{`only in case: "Cat", "cat"`}},
		"CSV parts": {content: datatest.Files{"mnist_train.csv": []byte("3,1,2,3,4\n3,4,3,2,1\n"), "mnist_test.csv": []byte("3,0,0,0,9\n")}, want: "test:3 train:3 train:3"},
	} {
		t.Run(name, func(t *testing.T) {
			folder := load(t, c.content.Write(t))
			for _, set := range []*Set{
				folder, load(t, datatest.WriteFile(t, "set.zip", c.content.Zip())),
				load(t, datatest.WriteFile(t, "set.tar", c.content.Tar())), load(t, datatest.WriteFile(t, "set.TAR.GZ", datatest.Gzipped(c.content.Tar()))),
			} {
				expect.Equal(t, "images", partsAndClasses(set), c.want)
				expect.Equal(t, "hashes", set.Hashes(), folder.Hashes())
				warnings := set.Report().Warnings()
				if expect.Mentions(t, warnings, c.warnings...); len(warnings) != len(c.warnings) {
					t.Errorf("warnings: %q", warnings)
				}
			}
		})
	}
}

func TestDataThatCannotBeUsedSaysWhy(t *testing.T) {
	good := datatest.Pictures("a/1.jpg", "a/2.jpg", "b/1.jpg")
	bomb := datatest.Files{}.Tar(&tar.Header{Name: "a/1.jpg", Size: 1 << 40})
	for why, path := range map[string]string{
		"missing: no such file":   filepath.Join(t.TempDir(), "missing"),
		"no images found":         datatest.Files{"a/": nil, "README": []byte("hello")}.Write(t),
		"no class folders":        datatest.Pictures("1.jpg", "2.jpg").Write(t),
		`only one class, "cats"`:  datatest.Pictures("cats/1.jpg", "cats/2.jpg").Write(t),
		`none in "dogs"`:          datatest.Pictures("cats/1.jpg", "cats/2.jpg").And(datatest.Files{"dogs/": nil}).Write(t),
		`training image of class`: datatest.Pictures("train/a/1.jpg", "train/b/1.jpg", "val/c/1.jpg").Write(t),
		"no image can be held":    datatest.Pictures("a/1.jpg", "b/1.jpg").Write(t),
		"2 of 3 images cannot":    datatest.Pictures("a/1.jpg").And(datatest.Files{"b/1.jpg": nil, "b/2.jpg": nil}).Write(t),
		"not a data set":          datatest.WriteFile(t, "cat.jpg", good["a/1.jpg"]),
		"zip: the archive is cut": datatest.WriteFile(t, "set.zip", good.Zip()[:900]),
		"tar: the archive is cut": datatest.WriteFile(t, "set.tar", good.Tar()[:900]),
		"tgz: the archive is cut": datatest.WriteFile(t, "set.tgz", datatest.Gzipped(good.Tar())[:900]),
		"limit of 128 GiB":        datatest.WriteFile(t, "bomb.tgz", datatest.Gzipped(bomb)),
	} {
		set, err := Open(path)
		if err == nil {
			set, err = set.Prepare(t.Context(), tiny, PrepareConfig{})
		}
		if err == nil {
			_, _, err = set.Split(SplitConfig{})
		}
		expect.Mentions(t, err, why)
	}
}

func TestCancellingStopsOpenAndPrepare(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	root := datatest.Pictures("a/1.jpg", "b/1.jpg").Write(t)
	_, openErr := OpenContext(ctx, root)
	_, prepareErr := must(Open(root)).Prepare(ctx, tiny, PrepareConfig{})
	if !errors.Is(openErr, context.Canceled) || !errors.Is(prepareErr, context.Canceled) {
		t.Error(openErr, prepareErr)
	}
}

func TestList(t *testing.T) {
	loose := datatest.Pictures("x/b.jpg", "x/deep/a", "x/.hidden/c.jpg").And(datatest.Files{"x/README": []byte("hello")})
	table := []byte("label,p0,p1,p2,p3\n7,1,2,3,4\n8,5,6,7,8\n9,1\n")
	t.Chdir(loose.And(datatest.Files{"notes.txt": nil, "x.zip": loose.Zip(), "x.tgz": datatest.Gzipped(loose.Tar()), "t/set.csv": table, "u/notes.csv": nil}).Write(t))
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
			expect.Equal(t, "error", fmt.Sprint(listing.Tensor(direct, i, tiny)), fmt.Sprint(err))
			expect.Equal(t, "tensor", direct, viaFile)
			header, _, _ := image.DecodeConfig(bytes.NewReader(file))
			got = append(got, fmt.Sprint(filepath.ToSlash(listing.Name(i)), ":", header.Width))
		}
		expect.Equal(t, paths, strings.Join(got, " "), want)
		expect.NoError(t, listing.Close())
	}
	expect.Equal(t, "beside a table of something else", must(List(t.Context(), "u")).Len(), 0)
}

func TestMNIST(t *testing.T) {
	set := must(Open(filepath.Join(expect.Env(t, "CNN_DATASETS"), "mnist")))
	expect.Equal(t, "training images", set.Only(Train).Counts(), []int{5923, 6742, 5958, 6131, 5842, 5421, 5918, 6265, 5851, 5949})
	expect.Equal(t, "test images", set.ForEvaluation().Len(), 10000)
	profile := set.Profile()
	expect.Equal(t, "profile", []any{profile.Width, profile.Grey}, []any{28, true})
	expect.Within(t, "mean and std", append(profile.Mean, profile.Std...), []float32{0.1307, 0.3081}, 0.02)
}

func TestIDXFileNamedOutright(t *testing.T) {
	root := datatest.Files{
		"train-images-idx3-ubyte": datatest.IDXImages(1), "train-labels-idx1-ubyte": datatest.IDXLabels(1),
		"t10k-images-idx3-ubyte": datatest.IDXImages(2), "t10k-labels-idx1-ubyte": datatest.IDXLabels(10, 9),
	}.Write(t)
	set := load(t, filepath.Join(root, "t10k-images-idx3-ubyte"))
	expect.Equal(t, "classes", set.Classes(), []string{"9", "10"})
	expect.Equal(t, "second image", must(set.Image(1)), imaging.ToImage([]uint8{6, 7, 8, 9, 10, 11}, 3, 2, 1))
	expect.Equal(t, "as a file", must(Decode(must(set.Bytes(1)))), must(set.Image(1)))
}

func TestATableOfBadRowsListsThem(t *testing.T) {
	_, err := Open(datatest.WriteFile(t, "set.csv", []byte("7,0,0,0,1\n7,0,0,0.5,1\n7,0,0,0.25,1\n")))
	if unreadable, ok := errors.AsType[*UnreadableError](err); !ok || len(unreadable.Skipped) != 2 || unreadable.Images != 3 {
		t.Errorf("got %v", err)
	}
}
