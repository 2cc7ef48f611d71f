package train

import (
	"math"
	"slices"

	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/dataset"
)

// Change says what a second model does differently from a first, on the same images.
type Change struct {
	Accuracy float64  `json:"accuracy_change"`
	Interval Interval `json:"accuracy_change_interval"`
	// PValue is the chance of so large a difference between two equally good models, by McNemar's
	// exact test. Where several models are set against the first, it is multiplied by their number.
	PValue       float64 `json:"p_value"`
	BeyondChance bool    `json:"beyond_chance"` // PValue is under 0.05

	Changed  int             `json:"changed"` // answers, also those that are wrong both times
	Fixed    []ChangedAnswer `json:"fixed"`
	Broken   []ChangedAnswer `json:"broken"`
	PerClass []ClassChange   `json:"per_class"` // of those that have images or false alarms
}

// ChangedAnswer is an image that only one of two models gets right. Several labels are joined by "|".
type ChangedAnswer struct {
	File   string `json:"file"`
	Label  string `json:"label"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// ClassChange is one class's part of a [Change].
type ClassChange struct {
	Class             string  `json:"class"`
	Images            int     `json:"images"`
	RecallBefore      float64 `json:"recall_before"`
	RecallAfter       float64 `json:"recall_after"`
	Fixed             int     `json:"fixed"`  // its images that were missed, and now are found
	Broken            int     `json:"broken"` // the reverse
	FalseAlarmsBefore int     `json:"false_alarms_before"`
	FalseAlarmsAfter  int     `json:"false_alarms_after"`
}

// changeBetween takes two evaluations of the same images. Their classes are matched by name. tests
// is the number of such comparisons that are made at once.
func changeBetween(before, after *Evaluation, tests int) *Change {
	c := &Change{Accuracy: after.Accuracy - before.Accuracy, Fixed: []ChangedAnswer{}, Broken: []ChangedAnswer{}}
	classes := classChanges{}
	for i := range before.Answers {
		truth, was := before.namesOf(i)
		_, is := after.namesOf(i)
		classes.count(truth, was, is)
		if !slices.Equal(was, is) {
			c.Changed++
		}
		answer := ChangedAnswer{before.Scored.Name(i), dataset.LabelCell(truth), dataset.LabelCell(was), dataset.LabelCell(is)}
		if wasRight, isRight := before.Answers[i].Right(), after.Answers[i].Right(); isRight && !wasRight {
			c.Fixed = append(c.Fixed, answer)
		} else if wasRight && !isRight {
			c.Broken = append(c.Broken, answer)
		}
	}
	for _, class := range classes {
		class.RecallBefore /= float64(max(class.Images, 1))
		class.RecallAfter /= float64(max(class.Images, 1))
		c.PerClass = append(c.PerClass, *class)
	}
	slices.SortFunc(c.PerClass, func(a, b ClassChange) int { return classname.Compare(a.Class, b.Class) })
	c.Interval = differenceInterval(len(c.Fixed), len(c.Broken), before.Images)
	c.PValue = min(float64(tests)*mcNemar(len(c.Fixed), len(c.Broken)), 1)
	c.BeyondChance = c.PValue < 0.05
	return c
}

// classChanges holds counts of hits in place of the recalls.
type classChanges map[string]*ClassChange

// count takes in one image's true classes and its two answers.
func (all classChanges) count(truth, was, is []string) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(truth, was, is)))) {
		if all[name] == nil {
			all[name] = &ClassChange{Class: name}
		}
		class, before, after := all[name], countOf(was, name), countOf(is, name)
		if !slices.Contains(truth, name) {
			class.FalseAlarmsBefore += before
			class.FalseAlarmsAfter += after
			continue
		}
		class.Images++
		class.RecallBefore += float64(before)
		class.RecallAfter += float64(after)
		class.Fixed += max(after-before, 0)
		class.Broken += max(before-after, 0)
	}
}

func countOf(names []string, name string) int {
	if slices.Contains(names, name) {
		return 1
	}
	return 0
}

// mcNemar is the two-sided chance that fair coins divide as unevenly as the fixed and the broken images.
func mcNemar(fixed, broken int) (p float64) {
	n := float64(fixed + broken)
	logTerm := -n * math.Ln2 // of the binomial distribution, at k
	for k := range min(fixed, broken) + 1 {
		p += 2 * math.Exp(logTerm)
		logTerm += math.Log((n - float64(k)) / float64(k+1))
	}
	return min(p, 1)
}

// differenceInterval is Bonett and Price's for paired shares: the normal one, with one more image fixed and one broken.
func differenceInterval(fixed, broken, images int) Interval {
	n := float64(images + 2)
	gain, loss := float64(fixed+1)/n, float64(broken+1)/n
	margin := z95 * math.Sqrt((gain+loss-(gain-loss)*(gain-loss))/n)
	return Interval{max(gain-loss-margin, -1), min(gain-loss+margin, 1)}
}
