package train

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

// DefaultSource is what [FineTune] starts from when it is given no model, unless that would take too long.
const DefaultSource = "zoo/dinov2_small"

// defaultSourceSide is 15 of its patches, not 16: that saves a seventh of the time for little accuracy.
// Pictures that have fewer pixels to give lose next to nothing on 14.
func defaultSourceSide(images data.Profile) int {
	const patch = 14
	if max(images.Height, images.Width) < 15*patch {
		return 14 * patch
	}
	return 15 * patch
}

// A candidate is a model that a fine-tune may choose to start from.
type candidate struct {
	name, reason string
	shrinks      bool // for thumbnails. A transformer keeps its size, since it loses accuracy on fewer patches.
}

// candidates go from the most accurate to the quickest.
var candidates = []candidate{
	{DefaultSource, "it has the best features for a few images", false},
	{"zoo/resnet18", DefaultSource + " would take too long", true},
	{"zoo/mobilenetv4_small", "larger networks would take too long", true},
}

// chooseSource takes the profile, and opens the first candidate that can pass over the images in time.
func (r *run) chooseSource(ctx context.Context) (*nn.Model, error) {
	const usualSide = 224
	r.takeProfile(data.Preprocess{Height: cmp.Or(r.size.height, usualSide), Width: cmp.Or(r.size.width, usualSide), Channels: 3, Fit: data.Fit(r.fit)})
	place, err := r.firstAffordable()
	if err != nil {
		return nil, err
	}
	agreed, err := fromRank0(r.ranks, int64(place))
	if err != nil {
		return nil, err
	}
	chosen := candidates[agreed]
	r.hooks.notef("Starting from %s: %s.", chosen.name, chosen.reason)
	model, err := r.download(ctx, chosen.name)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w\n%w", err, setting.Errorf("To start from a model that is at hand, give it as %s", setting.Name("from")))
	}
	r.sourceName, r.choseSource = chosen.name, true
	return model, err
}

// download opens a model of the zoo, and reports the progress if it must be fetched.
func (r *run) download(ctx context.Context, name string) (*nn.Model, error) {
	report := r.hooks.counter("Downloading " + name)
	return zoo.Open(ctx, name, zoo.Progress(func(done, total int64) { report(int(done), int(total)) }))
}

// firstAffordable gives a place in candidates. A resumed run keeps its choice, on any machine.
func (r *run) firstAffordable() (int, error) {
	if r.saved != nil {
		from := r.saved.model.History[len(r.saved.model.History)-1].From
		if place := slices.IndexFunc(candidates, func(c candidate) bool { return c.name == from }); place >= 0 {
			return place, nil
		}
		return 0, r.cannotResume(setting.Errorf("it began with %s %s", setting.Name("from"), cmp.Or(from, "some other model")))
	}
	for place, c := range candidates[:len(candidates)-1] {
		network, err := zoo.Architecture(c.name)
		if err != nil {
			return 0, err
		}
		if r.given["size"] {
			network.Input.H, network.Input.W = r.size.height, r.size.width
		} else if side := enlargedSide(r.profile); side < network.Input.H && c.shrinks {
			network.Input.H, network.Input.W = side, side
		}
		outline, err := nn.Measure(network.Network, network.Input, len(r.chosen.Classes()))
		if err == nil && r.timeOf(float64(outline.MultiplyAdds)*float64(r.imagesToRun())) <= r.patience() {
			return place, nil
		}
	}
	return len(candidates) - 1, nil
}

// imagesToRun is about how many images the run will learn from or score.
func (r *run) imagesToRun() int {
	if r.validation != nil {
		return r.chosen.Only(data.Train).Len() + r.validation.Len()
	}
	return r.chosen.Len()
}

// patience is the longest that a choice of ours may make the run take, from now on.
func (r *run) patience() time.Duration {
	if r.time > 0 {
		return (r.time - r.elapsed()) * 3 / 4
	}
	return 30 * time.Minute
}
