package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/cnn/cnn/train"
)

// mostInMatrix is as many classes as can be read across a page.
const mostInMatrix = 110

// matrix is the confusion matrix as it is drawn.
type matrix struct {
	Rows    []matrixRow
	Size    string // of its cells: large, medium or small
	LeftOut int    // classes with the fewest mistakes
}

type matrixRow struct {
	Class string
	Cells []cell
}

type cell struct {
	Count     int
	Predicted string
	Share     float64 // of the row's class
	Right     bool
	Shade     int // from 1 to 5, or 0 if it is empty
}

func newMatrix(scores *train.Evaluation) (m matrix) {
	involved := make([]int, len(scores.PerClass)) // the mistakes from and to each class
	var classes []int
	for i, row := range scores.Confusion {
		for j, count := range row {
			if i != j {
				involved[i] += count
				involved[j] += count
			}
		}
	}
	for i, class := range scores.PerClass {
		if class.Images > 0 || involved[i] > 0 {
			classes = append(classes, i)
		}
	}
	slices.SortStableFunc(classes, func(i, j int) int { return cmp.Compare(involved[j], involved[i]) })
	m.LeftOut, classes = max(len(classes)-mostInMatrix, 0), first(mostInMatrix, classes)
	slices.Sort(classes)
	for _, i := range classes {
		row := matrixRow{Class: scores.PerClass[i].Class}
		for _, j := range classes {
			c := cell{Count: scores.Confusion[i][j], Predicted: scores.PerClass[j].Class, Right: i == j}
			c.Share = float64(c.Count) / float64(max(scores.PerClass[i].Images, 1))
			if c.Shade = int(math.Ceil(5 * c.Share)); !c.Right {
				c.Shade = int(math.Ceil(5 * math.Sqrt(min(2*c.Share, 1)))) // A mistake matters at a small share too.
			}
			row.Cells = append(row.Cells, c)
		}
		m.Rows = append(m.Rows, row)
	}
	switch {
	case len(classes) <= 12:
		m.Size = "large"
	case len(classes) <= 40:
		m.Size = "medium"
	default:
		m.Size = "small"
	}
	return m
}
