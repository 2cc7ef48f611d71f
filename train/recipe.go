package train

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cnn/cnn/internal/limit"
)

//go:embed recipes/*.yaml
var builtInRecipes embed.FS

// stage is a stretch of a run with settings of its own. An empty one is the run's.
type stage struct {
	Epochs  int     `json:"epochs"`
	Augment string  `json:"augment,omitempty"`
	LR      float64 `json:"lr,omitempty"`
}

// inherit gives up the stage's own value of a setting.
func (s *stage) inherit(name string) {
	switch name {
	case "augment":
		s.Augment = ""
	case "lr":
		s.LR = 0
	}
}

// stageAt gives the settings that hold when a share of the run is done. Stages keep their
// proportions when the number of epochs or a time budget overrides their sum.
func (s *settings) stageAt(done float64) stage {
	const rounding = 1e-9
	var current stage
	position := done*float64(s.stageEpochs()) + rounding
	for _, current = range s.stages {
		if position -= float64(current.Epochs); position < 0 {
			break
		}
	}
	return stage{Augment: cmp.Or(current.Augment, s.augment), LR: cmp.Or(current.LR, s.lr)}
}

func (s *settings) stageEpochs() (sum int) {
	for _, stage := range s.stages {
		sum += stage.Epochs
	}
	return sum
}

// Recipe applies a built-in recipe, such as "cnn14", or a YAML file that maps the names of
// [Settings] to values. Its key "stages" lists stretches of the run, each with its epochs and
// perhaps its own augment and lr. Paths in it count from the file's folder.
func Recipe(nameOrPath string) Option {
	return func(s *settings) error {
		recipe, err := readRecipe(nameOrPath)
		if err == nil {
			err = s.applyRecipe(recipe, filepath.Dir(nameOrPath))
		}
		if err != nil {
			return &SettingError{"recipe", nameOrPath, err}
		}
		return nil
	}
}

func readRecipe(nameOrPath string) (*yaml.Node, error) {
	file, err := builtInRecipes.Open("recipes/" + nameOrPath + ".yaml")
	if err != nil {
		file, err = os.Open(nameOrPath)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("there is no such file; the built-in recipe is cnn14")
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, limit.RecipeBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > limit.RecipeBytes {
		return nil, fmt.Errorf("it is over the limit of %d bytes", limit.RecipeBytes)
	}
	var document, next yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	} else if err != nil {
		return nil, fmt.Errorf("%w; look there for a tab, a no-break space or a stray character", err)
	}
	if err := decoder.Decode(&next); !errors.Is(err, io.EOF) && (err != nil || next.Content[0].Tag != "!!null") {
		return nil, errors.New("it holds more than one YAML document")
	}
	return document.Content[0], nil
}

func (s *settings) applyRecipe(recipe *yaml.Node, folder string) error {
	var stages *yaml.Node
	err := eachKey(recipe, func(name string, value *yaml.Node) error {
		if name == "stages" {
			stages = value
			return nil
		}
		texts, err := valuesOf(name, value)
		for _, text := range texts {
			if beside := filepath.Join(folder, text); (name == "arch" || name == "val") && exists(beside) {
				text = beside
			}
			err = cmp.Or(err, Set(name, text)(s))
		}
		return err
	})
	if err != nil || stages == nil {
		return err
	}
	if stages.Kind != yaml.SequenceNode || len(stages.Content) == 0 {
		return fmt.Errorf("line %d: stages must be a list, with entries such as {epochs: 10, augment: flip}", stages.Line)
	}
	s.stages = make([]stage, len(stages.Content))
	for i, entry := range stages.Content {
		if s.stages[i], err = parseStage(entry); err != nil {
			return err
		}
	}
	if s.given["epochs"] {
		return nil
	}
	return Epochs(s.stageEpochs())(s)
}

func parseStage(entry *yaml.Node) (stage, error) {
	var own settings
	err := eachKey(entry, func(name string, value *yaml.Node) error {
		if name != "epochs" && name != "augment" && name != "lr" {
			return fmt.Errorf("a stage sets epochs, augment and lr, not %q", name)
		}
		texts, err := valuesOf(name, value)
		if err != nil {
			return err
		}
		return own.set(name, texts[0])
	})
	if err == nil && own.epochs == 0 {
		err = fmt.Errorf("line %d: the stage does not say how many epochs it has", entry.Line)
	}
	return stage{own.epochs, own.augment, own.lr}, err
}

// eachKey visits a mapping in order, and puts line numbers on errors.
func eachKey(mapping *yaml.Node, visit func(name string, value *yaml.Node) error) error {
	if mapping = cmp.Or(mapping.Alias, mapping); mapping.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: expected settings such as \"epochs: 10\"", mapping.Line)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		if seen[key.Value] {
			return fmt.Errorf("line %d: %q is set twice", key.Line, key.Value)
		}
		seen[key.Value] = true
		if err := visit(key.Value, cmp.Or(value.Alias, value)); err != nil {
			return fmt.Errorf("line %d: %w", key.Line, err)
		}
	}
	return nil
}

// valuesOf gives a setting's value as the text of its flag, which only exclude and recall may repeat.
func valuesOf(name string, value *yaml.Node) ([]string, error) {
	if value.Kind == yaml.ScalarNode && value.Value != "" {
		return []string{value.Value}, nil
	}
	var list []string
	if name != "exclude" && name != "recall" && name != "augment" || value.Kind != yaml.SequenceNode || value.Decode(&list) != nil {
		return nil, fmt.Errorf("%q needs one plain value", name)
	}
	if name == "augment" {
		return []string{cmp.Or(strings.Join(list, ","), "none")}, nil
	}
	return list, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
