package train

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/setting"
)

// identity is all that decides a run's result.
type identity struct {
	Settings json.RawMessage `json:"settings"`
	Start    string          `json:"start"` // a digest of the first model
	Classes  []string        `json:"classes"`
	Train    imagesDigest    `json:"train"`
	Val      imagesDigest    `json:"val"`
}

type imagesDigest struct {
	Count  int    `json:"count"`
	Digest string `json:"digest"`
}

func digestImages(images *data.Set) imagesDigest {
	return imagesDigest{images.Len(), digest(fmt.Append(nil, images.Hashes(), setTargets(images).classes))}
}

func digest(content []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(content)) }

func (r *run) identify() (identity, error) {
	settings, err := r.settings.record()
	if err != nil || r.checkpointPath == "" && r.ranks.Size() == 1 {
		return identity{Settings: settings}, err
	}
	pre := r.model.Preprocess
	if r.resumesFormat1() {
		pre.Range16 = data.Range16{} // That format had none.
	}
	start, err := json.Marshal([]any{r.model.Nodes(), pre, r.model.Version()})
	return identity{settings, digest(start), r.model.Labels, digestImages(r.images.train), digestImages(r.images.val)}, err
}

// changesSince lists, for people, how a run differs from an earlier one.
func (now identity) changesSince(then identity) (changes []error) {
	if !slices.Equal(then.Classes, now.Classes) {
		changes = append(changes, errors.New("the classes changed"))
	}
	for name, pair := range map[string][2]imagesDigest{"training": {then.Train, now.Train}, "held-out": {then.Val, now.Val}} {
		if pair[0] != pair[1] {
			changes = append(changes, fmt.Errorf("the %s images changed (%d then, %d now)", name, pair[0].Count, pair[1].Count))
		}
	}
	var before, after map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(then.Settings, &before), json.Unmarshal(now.Settings, &after)); err != nil {
		return append(changes, errors.New("its settings cannot be read"))
	}
	all := maps.Clone(after)
	maps.Copy(all, before)
	for name := range all {
		was, is := cmp.Or(string(before[name]), "unset"), cmp.Or(string(after[name]), "unset")
		if was != is {
			changes = append(changes, setting.Errorf("%s was %s and is now %s", setting.Name(name), was, is))
		}
	}
	if len(changes) == 0 && then.Start != now.Start {
		changes = append(changes, errors.New("the network or the model that it started from changed"))
	}
	slices.SortFunc(changes, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return changes
}
