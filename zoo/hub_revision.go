package zoo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cnn/cnn/internal/atomicfile"
)

const commitHeader = "X-Repo-Commit"

// The hub's answers, and the cache's refs, are believed only in these forms. A commit becomes part of a path.
var (
	commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)
	sha256Hash = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// latest gives the commit of a repository that is not pinned: that of its main branch when it was
// first fetched, which the cache keeps in refs/main as huggingface_hub does.
func (h hub) latest(ctx context.Context, file hubFile) (string, error) {
	ref := filepath.Join(h.folder(file.repository), "refs", "main")
	if known, err := os.ReadFile(ref); err == nil && commitHash.Match(known) {
		return string(known), nil
	}
	file.revision = "main"
	var commit string
	err := h.fetch(file, "is not in the cache", func() error {
		header, err := h.describe(ctx, file)
		if err != nil {
			return err
		}
		if commit = header.Get(commitHeader); !commitHash.MatchString(commit) {
			return errors.New("the answer names no commit; check any proxy or HF_ENDPOINT")
		}
		if err := makeFolderFor(ref); err != nil {
			return err
		}
		return atomicfile.WriteBytes(ref, []byte(commit))
	})
	return commit, err
}

// announcedSum is the SHA-256 that the hub gives for a large file. It is empty for a small one.
func (h hub) announcedSum(ctx context.Context, file hubFile) (string, error) {
	header, err := h.describe(ctx, file)
	tag := strings.Trim(strings.TrimPrefix(cmp.Or(header.Get("X-Linked-Etag"), header.Get("Etag")), "W/"), `"`)
	return sha256Hash.FindString(tag), err
}

// describe gives the header of the hub's own answer about a file, which may be a redirect to its storage.
func (h hub) describe(ctx context.Context, file hubFile) (http.Header, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, h.patience, fmt.Errorf("nothing arrived for %v", h.patience))
	defer cancel()
	response, err := h.ask(ctx, http.MethodHead, file)
	if err != nil {
		return nil, err
	}
	return response.Header, response.Body.Close()
}
