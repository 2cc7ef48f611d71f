package serving

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/servetest"
)

func TestFollowingALearner(t *testing.T) {
	dir, service := filepath.Join(t.TempDir(), "later"), New(Config{})
	check(t, service.Follow(t.Context(), dir))
	check(t, os.MkdirAll(filepath.Join(dir, infer.ModelsFolder), 0o700))
	var ids, versions []string
	for i := range 2 + cachedBuilds {
		model := servetest.Model(t, uint64(i), "cat", "dog")
		ids, versions = append(ids, fmt.Sprintf("%036d", i)), append(versions, model.Version())
		check(t, model.Save(infer.BuildPath(dir, ids[i])))
	}
	point := func(best string) error {
		check(t, infer.Pointer{Best: best, Kinds: map[string]string{"tree": ids[1]}, Builds: ids}.Write(dir))
		return service.follower.catchUp(t.Context())
	}
	expect := func(names []string, want ...string) {
		t.Helper()
		var requests []Request
		for _, name := range names {
			requests = append(requests, Request{Model: name, Image: servetest.Picture(0)})
		}
		answers, err := service.Answer(t.Context(), requests)
		if check(t, err); len(answers) != len(want) {
			t.Fatalf("got %+v, want %q", answers, want)
		}
		for i, answer := range answers {
			if !strings.Contains(answer.Version+answer.Error, want[i]) {
				t.Errorf("got %+v, want %q", answer, want[i])
			}
		}
	}

	if check(t, point("")); len(service.Models()) > 0 {
		t.Fatal("a build that is not the best became the default")
	}
	check(t, point(ids[0]))
	expect([]string{"", "tree", ids[2], "all", "../models/" + ids[2]}, versions[0], versions[1], versions[2], versions[0], versions[1], "there is no model")
	expect(ids, versions...)
	for name, want := range map[string]string{Best: versions[0], "tree": versions[1], ids[4]: versions[4]} {
		predictor, err := service.Predictor(t.Context(), name)
		if check(t, err); predictor.Version() != want {
			t.Errorf("%s has version %s, want %s", name, predictor.Version(), want)
		}
	}
	check(t, point(ids[3]))
	check(t, os.Truncate(infer.BuildPath(dir, ids[0]), 9))
	if point(ids[0]) == nil || point("../../elsewhere") == nil {
		t.Error("a bad pointer was followed")
	}
	_ = point(ids[3])
	expect([]string{Best, ids[0]}, versions[3], "cannot be loaded")
}
