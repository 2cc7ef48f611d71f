package train

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/mpi"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
)

// settings are all the choices of one run. Flags, recipes and options set them by name, through
// the table below, and the policy in defaults.go fills in the rest.
type settings struct {
	arch, fit, scale, init, freeze string
	keepStatistics, lightOnDark    bool
	size                           size
	channels                       int

	val, groupBy, perClass string
	exclude                []string
	augment                string
	autoFlip               bool

	epochs, batch                            int
	stages                                   []stage
	time, checkpointEvery                    time.Duration
	optimizer, schedule, lossName            string
	lr, lowestLR, momentum, decay, smoothing float64
	balance                                  float64
	classWeights                             []float32 // from balance and the training images; may be nil
	seed                                     uint64
	recall                                   []recallTarget
	hashes, calibrates                       bool

	deviceName string
	precision  device.Precision
	device     device.Backend // of that name and precision; every plan comes from it

	given map[string]bool // the names that the user set

	// What only Go code can give.
	loss                   Loss
	validation             *data.Set
	checkpointPath         string
	resume, includeTrained bool
	keepFeatures           bool
	keepProbabilities      bool
	keptFeatures           *keptFeatures // from an earlier evaluation
	threads                int
	hooks                  Hooks
	ranks                  *mpi.Group
	dataName, sourceName   string
	distillSettings
}

// Setting describes something that [Set], a recipe or a flag of the same name can change.
type Setting struct {
	Name string
	Help string // names the kind of value between backquotes, as package flag expects

	set   func(text string) error
	value func() any
}

// Settings lists all that [Set] takes.
func Settings() []Setting { return new(settings).table() }

func (s *settings) table() []Setting {
	return []Setting{
		bind("arch", "the network: a `NAME` from cnn zoo, or a YAML file", &s.arch, anyText),
		bind("epochs", "make `N` passes over the training images", &s.epochs, upTo(1_000_000)),
		bind("time", "fit the whole run into a `DURATION`, such as 5m", &s.time, duration),
		bind("batch", "take `N` images in each step", &s.batch, upTo(1<<16)),
		bind("lr", "the peak learning `RATE`", &s.lr, number(math.SmallestNonzeroFloat32, math.MaxFloat32, "above 0")),
		bind("size", "the size of the network's input, as `HxW`", &s.size, parseSize),
		bind("channels", "`N` colour channels: 1 or 3", &s.channels, parseChannels),
		bind("fit", "`HOW` other shapes are fitted: squash, crop or pad", &s.fit, oneOf("squash", "crop", "pad")),
		bind("scale", "`HOW` pixels are scaled: unit (0 to 1) or standard (mean 0, deviation 1)", &s.scale, oneOf("unit", "standard")),
		bind("light-on-dark", "invert pictures of dark marks on light paper, in training and in use (`true|false`)", &s.lightOnDark, yesOrNo),
		bind("augment", "a `LIST` of random changes, such as flip,warp=0.1; or none", &s.augment, parseAugment),
		bind("auto-flip", "add flips once the model shows that they keep the labels right (`true|false`)", &s.autoFlip, yesOrNo),
		bind("val", "what is held out: a `FRACTION` (0.2 if the data has no split), a path, or the rest after per-class", &s.val, parseVal),
		bind("group-by", "keep groups on one side of the split: subfolder, or a `REGEX` on the path", &s.groupBy, parseGroupBy),
		bind("per-class", "use at most `N` images of each class; smallest balances the classes", &s.perClass, parsePerClass),
		bind("exclude", "leave out a `CLASS`, or those that match a pattern such as 'tmp_*'; may be repeated", &s.exclude, func(class string) ([]string, error) {
			return append(s.exclude, class), nil
		}),
		bind("freeze", "keep the weights up to a `LAYER`; or none, backbone, or auto to let the training images decide", &s.freeze, anyText),
		bind("keep-statistics", "have batch norm keep the statistics that it came with (`true|false`)", &s.keepStatistics, yesOrNo),
		bind("optimizer", "the optimiser's `NAME`: sgd (with Nesterov momentum), adamw or muon", &s.optimizer, oneOf("sgd", "adamw", "muon")),
		bind("momentum", "SGD's or Muon's momentum, or AdamW's first beta, a `SHARE`", &s.momentum, share),
		bind("weight-decay", "the `AMOUNT` of weight decay, as PyTorch's optimisers define it", &s.decay, number(0, 1000, "from 0 to 1000")),
		bind("schedule", "the rate's `SHAPE`: one-cycle, linear, cosine, step or constant", &s.schedule, oneOf(slices.Sorted(maps.Keys(schedules))...)),
		bind("lowest-lr", "the first layer's `SHARE` of the last layer's rate", &s.lowestLR, number(1e-6, 1, "above 0 and at most 1")),
		bind("loss", "the loss's `NAME`: cross-entropy or focal", &s.lossName, oneOf("cross-entropy", "focal")),
		bind("label-smoothing", "the `SHARE` of each label that cross-entropy spreads over all classes", &s.smoothing, share),
		bind("balance", "the `AMOUNT` by which rare classes count for more: from 0, all images alike, to 1, all classes alike", &s.balance, number(0, 1, "from 0 to 1")),
		bind("init", "`HOW` the first weights are drawn: pytorch, he or xavier", &s.init, oneOf(string(nn.PyTorch), string(nn.He), string(nn.Xavier))),
		bind("precision", "the arithmetic's `NAME`: fp32, bf16, or auto for bf16 where the processor has it", &s.precision, device.ParsePrecision),
		bind("calibrate", "calibrate confidence, on some training images if only a test part is held out (`true|false`)", &s.calibrates, yesOrNo),
		bind("recall", "catch a share of a class, given as `CLASS=0.95`, at the price of false alarms; may be repeated", &s.recall, s.addRecall),
		bind("seed", "the `N` that picks the split, the first weights and every random choice", &s.seed, parseSeed),
		bind("checkpoint-every", "the least `DURATION` between checkpoints", &s.checkpointEvery, duration),
		bind("hashes", "store hashes and fingerprints of the images, so that eval and finetune can leave out what was trained on (`true|false`)", &s.hashes, yesOrNo),
	}
}

func bind[T any](name, help string, field *T, parse func(string) (T, error)) Setting {
	set := func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
	return Setting{Name: name, Help: help, set: set, value: func() any { return *field }}
}

// SettingError reports a setting that is out of range or does not suit the run.
type SettingError struct {
	Name, Value string
	Err         error
}

func (e *SettingError) Error() string { return (*setting.Error)(e).Error() }

func (e *SettingError) Unwrap() error { return e.Err }

func asSettingError(err error) error {
	if wrong, ok := errors.AsType[*setting.Error](err); ok {
		return (*SettingError)(wrong)
	}
	return err
}

func (s *settings) set(name, text string) error {
	table := s.table()
	names := make([]string, len(table))
	for i, each := range table {
		names[i] = each.Name
	}
	err := fmt.Errorf("there is no such setting; there are %s", strings.Join(names, ", "))
	if i := slices.Index(names, name); i >= 0 {
		err = table[i].set(text)
	}
	if err != nil {
		return &SettingError{name, text, err}
	}
	return nil
}

// record gives the settings that shape the weights as a JSON object, with no folder names in it.
func (s *settings) record() (json.RawMessage, error) {
	values := map[string]any{}
	for _, each := range s.table() {
		values[each.Name] = each.value()
		if text, ok := each.value().(fmt.Stringer); ok {
			values[each.Name] = text.String()
		}
	}
	values["arch"], values["val"], values["stages"] = baseName(s.arch), baseName(s.val), s.stages
	values["precision"] = s.device.TrainingPrecision()
	if !s.lightOnDark { // Checkpoints from before there was such a setting must compare equal.
		delete(values, "light-on-dark")
	}
	if s.loss != nil {
		values["loss"] = fmt.Sprintf("%T", s.loss)
	}
	maps.DeleteFunc(values, func(name string, value any) bool {
		text := fmt.Sprint(value)
		return text == "" || text == "[]" || text == "0s" || name == "checkpoint-every" || name == "hashes" || name == "recall"
	})
	return json.Marshal(values)
}

func baseName(path string) string {
	if path == "" {
		return ""
	}
	return filepath.Base(path)
}
