package data

import (
	"fmt"
	"image"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

func labelsOfAll(set *Set) string {
	var cells []string
	for i := range set.Len() {
		cells = append(cells, strings.Join(set.LabelNames(i), "+"))
	}
	return strings.Join(cells, ",")
}

func tableOfFour(t *testing.T, text string) string {
	return datatest.Pictures("0.jpg", "1.jpg", "2.jpg", "3.jpg").And(datatest.Files{"set.csv": []byte(text)}).Write(t)
}

func TestEveryFormOfSeveralLabelsGivesOneSet(t *testing.T) {
	for name, text := range map[string]string{
		"in a cell":     "image,labels\n0.jpg,b|a\n1.jpg,c\n2.jpg,\n3.jpg,a\n",
		"a row each":    "image,label\n0.jpg,a\n0.jpg,a\n1.jpg,c\n2.jpg,\n0.jpg,b\n3.jpg,a\n3.jpg,a\n",
		"a column each": "image,a,b,c\n0.jpg,1,1,0\n1.jpg,0,0,1\n2.jpg,0,0,0\n3.jpg,1,0,0\n",
		"predictions":   "path,label,predicted,unsure\n0.jpg,a|b,a\n1.jpg,c,c\n2.jpg,[],[]\n3.jpg,a,a\n4.jpg,,c,true\n",
		"withheld test": "path,labels,split\n0.jpg,a|b,train\n1.jpg,c,train\n2.jpg,,train\n3.jpg,a,train\n4.jpg,,test\n",
	} {
		root := tableOfFour(t, text)
		for _, path := range []string{root, filepath.Join(root, "set.csv")} {
			set := must(Open(path))
			expect.Equal(t, name, labelsOfAll(set), "a+b,c,,a")
			expect.Equal(t, name, set.Counts(), []int{2, 1, 1})
			expect.Equal(t, name, []int{set.Label(0), set.Label(2)}, []int{1, NoLabel})
			expect.Mentions(t, set.Report().Warnings(), "1 image with several labels", "0.jpg", "1 with no label")
			expect.Mentions(t, set.CheckOneClass("this"), "0.jpg has 2 labels")
		}
	}
}

func TestATableAddsLabelsToClassFolders(t *testing.T) {
	files := datatest.Pictures("a/0.jpg", "b/1.jpg").And(datatest.Files{"labels.csv": []byte("image,labels\na/0.jpg,a|b\nb/1.jpg,b\n")})
	expect.Equal(t, "labels", labelsOfAll(must(Open(files.Write(t)))), "a+b,b")
}

func TestOtherClassesRenumberEveryLabel(t *testing.T) {
	set := must(Open(tableOfFour(t, "image,labels\n0.jpg,a|b\n1.jpg,c\n2.jpg,\n3.jpg,a\n")))
	expect.Equal(t, "without a", labelsOfAll(must(set.Exclude("a"))), "b,c,")
	expect.Equal(t, "matched", must(set.Match([]string{"c", "b", "new", "a"})).Labels(0), []int{1, 3})
	_, err := set.Match([]string{"a", "c"})
	expect.Mentions(t, err, `does not know the class "b"`)
}

func TestASplitGivesEachLabelItsShare(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var examples []Example
	add := func(count int, classes ...string) {
		for range count {
			picture := image.NewGray(image.Rect(0, 0, 8, 8))
			for i := range picture.Pix {
				picture.Pix[i] = uint8(random.Uint32())
			}
			examples = append(examples, Example{Image: picture, Classes: append([]string{}, classes...)})
		}
	}
	add(40)
	add(45, "common")
	add(5, "common", "rare")
	// Each image of "shared" counts for a label that is as rare, and could be held out with it.
	add(1, "p", "shared")
	add(1, "q", "shared")
	add(1, "p")
	add(1, "q")
	set := must(must(New(examples)).Prepare(t.Context(), Preprocess{Height: 8, Width: 8, Channels: 1}, PrepareConfig{}))
	for seed := range uint64(12) {
		train, val, err := set.Split(SplitConfig{Seed: seed})
		expect.NoError(t, err)
		expect.NoError(t, train.Trainable())
		counts := val.Counts()
		expect.Equal(t, fmt.Sprint("common, rare and none at seed ", seed), []int{counts[0], counts[3], val.Report().MultiLabel.None}, []int{10, 1, 8})
	}
	expect.Equal(t, "folds", len(must(set.Folds(5, SplitConfig{}))), set.Len())
}
