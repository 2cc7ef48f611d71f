package nn

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/setting"
)

// CheckClasses reports whether a data set's classes can be matched to the model's labels by name.
// They cannot if the labels only number the outputs and the numbers may stand for other classes:
// PyTorch and Keras sort folders as text, so their third output of twelve is the folder 10.
func (m *Model) CheckClasses(classes []string) error {
	if err := m.CheckHead(); err != nil {
		return err
	}
	if !m.NumbersOnly() {
		return nil
	}
	advice := setting.Errorf("name them in the order of the outputs, with %s for the ONNX file", setting.Name("onnx-labels"))
	for _, class := range classes {
		if classname.Index(m.Labels, class) < 0 {
			return fmt.Errorf("the model does not name its %d classes, so none is known to be %q; %w", len(m.Labels), class, advice)
		}
	}
	if !slices.IsSorted(m.Labels) {
		return fmt.Errorf("the model does not name its %d classes, which may be in the order 0,1,2... or, "+
			"as PyTorch and Keras sort folders, 0,1,10...; %w", len(m.Labels), advice)
	}
	return nil
}

// NumbersOnly reports whether the model is Unlabelled and no caller has put names in Labels since.
func (m *Model) NumbersOnly() bool {
	for i, label := range m.Labels {
		if label != strconv.Itoa(i) {
			return false
		}
	}
	return m.Unlabelled
}

// labelsToKeep gives the labels by which Adapt finds the rows of known classes. Where that would be
// a guess there are none, and the head starts anew.
func (m *Model) labelsToKeep(classes []string) []string {
	if m.CheckClasses(classes) != nil {
		return nil
	}
	return m.Labels
}
