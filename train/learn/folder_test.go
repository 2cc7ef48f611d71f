package learn

import (
	"database/sql"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/servetest"
)

func writeFile(t *testing.T, path, text string) {
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(text), 0o666))
}

// contents reads every file below dir that is not empty, as the locks are.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); len(text) > 0 {
			files[path] = string(text)
		}
		return err
	}))
	return files
}

// copyOf copies a folder as cp -r does: each file gets the time of the copy.
func copyOf(t *testing.T, dir string) string {
	to := t.TempDir()
	check(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

func filesIn(l *Learner, label string) []string {
	return must(filepath.Glob(filepath.Join(l.store.folder(label), "*")))
}

func TestAFolderWithSomeoneElsesFilesIsRefusedUntouched(t *testing.T) {
	refused := func(dir, reason string) {
		t.Helper()
		before := contents(t, dir)
		_, err := Open(t.Context(), Config{Dir: dir, From: servetest.Model(t, 1, "x", "y")})
		if wantError(t, err, reason); !maps.Equal(contents(t, dir), before) {
			t.Errorf("%s: the files have changed", reason)
		}
	}
	for _, name := range []string{"drafts/novel.txt", "drafts", "best.json", "models/" + uuid.NewString() + ".zip", "images/cat/a.png", "features.db"} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, name), `{"score": 1}`)
		refused(dir, "is in the way")
	}
	for _, version := range []string{"0", "1"} {
		dir := t.TempDir()
		db := must(sql.Open("sqlite", filepath.Join(dir, logFile)))
		must(db.ExecContext(t.Context(), "CREATE TABLE lessons (x); PRAGMA user_version = "+version))
		check(t, db.Close())
		refused(dir, "not a database that cnn learn has made")
	}
	l := openLearner(t, Config{})
	check(t, l.Close())
	writeFile(t, filepath.Join(l.config.Dir, infer.PointerFile), `{"score": 1}`)
	refused(l.config.Dir, "not a file that cnn learn has written")
}

func TestOnlyTheLearnersOwnFilesArePruned(t *testing.T) {
	dir := t.TempDir()
	theirs := []string{filepath.Join(dir, "notes.txt"), filepath.Join(dir, draftsFolder, "novel.txt"), infer.BuildPath(dir, uuid.NewString())}
	writeFile(t, theirs[0], "mine")
	l := openLearner(t, Config{Dir: dir})
	writeFile(t, theirs[1], "mine")
	writeFile(t, theirs[2], "mine")
	crashed := uuid.NewString() // saved, but never logged
	check(t, l.folder.journal.setFact(t.Context(), lastSaved, crashed))
	writeFile(t, infer.BuildPath(dir, crashed), "a model")
	check(t, l.Close())

	openLearner(t, Config{Dir: dir})
	files := contents(t, dir)
	for _, path := range theirs {
		if files[path] != "mine" {
			t.Errorf("%s is gone", path)
		}
	}
	if files[infer.BuildPath(dir, crashed)] != "" {
		t.Error("the zip of a crashed build is still there")
	}
}

func TestABuildThatTheLearnerStartsFromIsNotPruned(t *testing.T) {
	l := openLearner(t, Config{})
	teach(t, l, "cat", 1, 60)
	teach(t, l, "dog", 5, 60)
	wantOutcome(t, build(t, l, Linear), "promoted")
	input, other := infer.BuildPath(l.config.Dir, build(t, l, Linear).ID), infer.BuildPath(l.config.Dir, build(t, l, Linear).ID)
	build(t, l, Linear) // the newest
	check(t, l.Close())

	openLearner(t, Config{Dir: l.config.Dir, Keep: 1, Inputs: []string{input, ""}})
	if files := contents(t, l.config.Dir); files[input] == "" || files[other] != "" {
		t.Errorf("the input has %d bytes, and the other old build %d", len(files[input]), len(files[other]))
	}
}

func TestACopiedFolderKnowsWhenItsImagesWereLabelled(t *testing.T) {
	l, sent := openLearner(t, Config{}), time.Now().Add(-time.Hour)
	teachAt(t, l, "cat", 1, 10, sent)
	check(t, l.Close())
	l = openLearner(t, Config{Dir: copyOf(t, l.config.Dir)})
	teachAt(t, l, "older", 1, 10, sent.Add(-time.Second))
	teachAt(t, l, "newer", 1, 4, sent.Add(time.Second))
	if cats, corrected := len(filesIn(l, "cat")), len(filesIn(l, "newer")); cats != 6 || corrected != 4 {
		t.Errorf("%d are cats and %d corrected, want 6 and 4", cats, corrected)
	}
}

func TestEventsThatComeAgainUndoNoEditByHand(t *testing.T) {
	for _, sent := range []time.Time{time.Now(), seedTime} {
		l := openLearner(t, Config{})
		teachAt(t, l, "cat", 1, 4, sent)
		cats := filesIn(l, "cat")
		check(t, os.Remove(cats[0]))
		for _, path := range cats[1:3] {
			writeFile(t, filepath.Join(l.store.folder("bat"), filepath.Base(path)), string(must(os.ReadFile(path))))
		}
		check(t, os.Remove(cats[1]))
		check(t, l.Close())

		l = openLearner(t, Config{Dir: copyOf(t, l.config.Dir)})
		teachAt(t, l, "cat", 1, 4, sent)
		counts := map[string]int{}
		for _, image := range must(l.store.snapshot()) {
			counts[image.label]++
		}
		if !maps.Equal(counts, map[string]int{"bat": 2, "cat": 1}) {
			t.Errorf("after one deletion, one move and one copy there are %v", counts)
		}
	}
}

// testdata/released has a log of schema version 1, ten cats, ten dogs and one build.
func TestAFolderOfTheFirstSchemaOpensWhole(t *testing.T) {
	sent := time.Now().Add(-time.Hour).Truncate(time.Second).Add(642 * time.Millisecond)
	for _, copied := range []bool{false, true} {
		dir, modified := copyOf(t, "testdata/released"), sent
		if copied {
			modified = sent.Add(time.Minute + 12345*time.Nanosecond)
		}
		for path := range contents(t, filepath.Join(dir, imagesFolder)) {
			check(t, os.Chtimes(path, modified, modified))
		}
		l := openLearner(t, Config{Dir: dir, Rules: Rules{HoldOut: 0.4, MinImages: 2, MinHeldOut: 2}})
		first := best(t, l)
		if first.TrainImages != 13 || *first.F1 != 1 || len(must(l.folder.journal.labellingOf(t.Context(), first.ID))) != 7 {
			t.Errorf("the best is %+v", first)
		}
		if b := wantOutcome(t, build(t, l, Linear), "it scores 100.00% and the best 100.00%"); b.TrainImages != 13 {
			t.Errorf("the next build is %+v", b)
		}
		if !copied { // Only the original has the events' times.
			check(t, os.Remove(filesIn(l, "dog")[0]))
			teachAt(t, l, "dog", 5, 10, sent)
			if teachAt(t, l, "older", 5, 10, sent.Add(-time.Second)); len(filesIn(l, "dog")) != 9 {
				t.Errorf("old events left %d dogs of 9", len(filesIn(l, "dog")))
			}
		}
		if teachAt(t, l, "lynx", 1, 10, sent.Add(time.Second)); len(filesIn(l, "lynx")) != 10 || len(filesIn(l, "cat")) != 0 {
			t.Errorf("copied %v: %d of 10 waiting corrections were taken", copied, len(filesIn(l, "lynx")))
		}
	}
}
