package inbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/nn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func put(t *testing.T, files map[string]string) {
	t.Helper()
	for path, content := range files {
		if os.MkdirAll(filepath.Dir(path), 0o777) != nil || os.WriteFile(path, []byte(content), 0o666) != nil {
			t.Fatal("cannot write", path)
		}
	}
}

func wantFiles(t *testing.T, folder string, want map[string]string) {
	t.Helper()
	got, files := map[string]string{}, os.DirFS(folder)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got[path] = string(must(fs.ReadFile(files, path)))
		}
		return err
	})
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("%s holds %v (%v), want %v", folder, got, err, want)
	}
}

func answer(class string) infer.Prediction {
	return infer.Prediction{Top: []infer.Class{{Label: class}}}
}

// sortInbox sorts the folder inbox into sorted, by the files' contents.
func sortInbox(t *testing.T, copies bool, answers map[string]infer.Prediction) *Sorter {
	t.Helper()
	sorter := must(NewSorter("sorted", &nn.Model{Labels: []string{"cat", "Cat", "../up", UnsureFolder}}))
	sorter.Copy = copies
	images := must(data.List(t.Context(), "inbox"))
	for i := range images.Len() {
		if err := sorter.Add(images, i, answers[string(must(images.Read(i)))]); err != nil {
			t.Fatal(err)
		}
	}
	return sorter
}

func TestSortingNeverMovesOrReplaces(t *testing.T) {
	for _, copies := range []bool{false, true} {
		t.Chdir(t.TempDir())
		put(t, map[string]string{
			"inbox/a.jpg": "1", "inbox/more/a.jpg": "2", "inbox/b.jpg": "3", "inbox/c.jpg": "4", "inbox/d.jpg": "5", "inbox/e.jpg": "6", "sorted/cat/a.jpg": "0",
		})
		answers := map[string]infer.Prediction{
			"1": answer("cat"), "2": answer("cat"), "3": answer("Cat"), "4": answer("../up"), "5": answer(UnsureFolder), "6": {Abstained: true},
		}
		sortInbox(t, copies, answers)
		want := map[string]string{
			"cat/a.jpg": "0", "cat/a-2.jpg": "1", "cat/a-3.jpg": "2", "Cat-2/b.jpg": "3", "_._up/c.jpg": "4", "_unsure-2/d.jpg": "5", "_unsure/e.jpg": "6",
		}
		wantFiles(t, "sorted", want)
		if linked := os.SameFile(must(os.Stat("inbox/a.jpg")), must(os.Stat("sorted/cat/a-2.jpg"))); linked == copies {
			t.Errorf("with copies %v, linked is %v", copies, linked)
		}

		// Somebody corrects an image, and a new one comes.
		if err := os.Rename("sorted/Cat-2", "sorted/dog"); err != nil {
			t.Fatal(err)
		}
		put(t, map[string]string{"inbox/f.jpg": "7"})
		answers["7"], want["cat/f.jpg"], want["dog/b.jpg"] = answer("cat"), "7", "3"
		delete(want, "Cat-2/b.jpg")
		if sorter := sortInbox(t, copies, answers); sorter.Sorted != 1 || sorter.Present != 6 {
			t.Errorf("the second run sorted %d and left %d", sorter.Sorted, sorter.Present)
		}
		wantFiles(t, "sorted", want)
	}
}

func TestSortingIntoTheFolderAroundTheInbox(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, map[string]string{"inbox/a.jpg": "1", "inbox/b.jpg": "2"})
	images := must(data.List(t.Context(), "inbox"))
	for range 2 {
		sorter := must(NewSorter(".", &nn.Model{Labels: []string{"dent", "rust"}, MultiLabel: true}))
		must(0, sorter.Add(images, 0, infer.Prediction{Labels: []string{"dent", "rust"}}))
		must(0, sorter.Add(images, 1, infer.Prediction{Labels: []string{}}))
		wantFiles(t, ".", map[string]string{"inbox/a.jpg": "1", "inbox/b.jpg": "2", "dent/a.jpg": "1", "rust/a.jpg": "1", "_none/b.jpg": "2"})
	}
}
