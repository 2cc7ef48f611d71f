package dataset

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

// download makes pictures at the paths in a list, and text files from pairs of a path and its content.
func download(images string, texts ...string) datatest.Files {
	content := datatest.Pictures(strings.Fields(images)...)
	for i := 0; i < len(texts); i += 2 {
		content[texts[i]] = []byte(texts[i+1])
	}
	return content
}

// asPublished gives the paths of the content as a folder, as a zip, and as a tar with a wrapper folder.
func asPublished(t *testing.T, content datatest.Files) []string {
	wrapped := datatest.Files{}
	for path, file := range content {
		wrapped["pets/"+path] = file
	}
	return []string{content.Write(t), datatest.WriteFile(t, "set.zip", content.Zip()), datatest.WriteFile(t, "set.tar", wrapped.Tar())}
}

// describe lists each image's path, part and class.
func describe(set loaded) string {
	var lines []string
	for _, e := range set.Entries {
		path := strings.TrimPrefix(strings.TrimPrefix(e.Path, "pets/"), "../")
		lines = append(lines, strings.TrimSuffix(path, ".jpg")+"="+e.partAndLabels())
	}
	return strings.Join(lines, " ")
}

func TestPublishedLayouts(t *testing.T) {
	const competition, ab = "train/1.jpg train/2.jpg test/1.jpg test/2.jpg", "train/1=train:a train/2=train:b"
	const classes, asFolders = "a/1.jpg a/2.jpg b/3.jpg b/4.jpg", "a/1=train:a a/2=train:a b/3=train:b b/4=train:b"
	const flat, flatAB = "img/1.jpg img/2.jpg", "img/1=train:a img/2=train:b"
	for name, c := range map[string]struct {
		content     datatest.Files
		want, table string // naming the table gives the same
	}{
		"bare names": {download(competition, "train.csv", "image_id,label\n1.jpg,a\n2.jpg,b\n",
			"sample_submission.csv", "image_id,label\n1.jpg,a\n2.jpg,a\n"), ab, "train.csv"},
		"bare ids":                        {download(competition, "trainLabels.csv", "id,label\n1,a\n2,b\n", "sampleSubmission.csv", "id,label\n1,a\n2,a\n"), ab, "trainLabels.csv"},
		"headings of their own":           {download(competition, "train.csv", "id_code,has_cactus\n1,a\n2,b\n", "test.csv", "id_code,site\n1,x\n2,x\n"), ab, "train.csv"},
		"a missing image has no stand-in": {download(competition+" test/3.jpg", "labels.csv", "id,breed\n1,a\n2,b\n3,b\n"), ab, "labels.csv"},
		"folders twice over": {download("train/train/1.jpg train/train/2.jpg test/test/3.jpg", "train.csv", "1,a\n2,b\n"),
			"train/train/1=train:a train/train/2=train:b", "train.csv"},
		"a test folder of another name":  {download("train/1.jpg train/2.jpg test1/1.jpg", "train.csv", "id,label\n1,a\n2,b\n"), ab, "train.csv"},
		"masks":                          {download(flat+" masks/1.jpg masks/2.jpg", "info.csv", "lesion_id,image_id,dx,age\nx,1,a,30\ny,2,b,40\n"), flatAB, "info.csv"},
		"paths of another machine":       {download(flat, "set.csv", "path,label\n/content/img/1.jpg,a\nC:\\data\\img\\2.jpg,b\n"), flatAB, "set.csv"},
		"a folder of tables":             {download(flat, "annotations/all.csv", "id,photo,label\n7,1.jpg,a\n8,2.jpg,b\n"), flatAB, "annotations/all.csv"},
		"a list with spaces":             {download(flat, "train.txt", "img/1.jpg sea horse\nimg/2.jpg b\n"), "img/1=train:sea horse img/2=train:b", "train.txt"},
		"JSON lines":                     {download(flat, "img/metadata.jsonl", `{"file_name":"3.jpg"}`+"\n"+`{"file_name":"1.jpg","label":"a"}`+"\n"+`{"label":["b"],"file_name":"2.jpg"}`), flatAB, ""},
		"one-hot":                        {download(flat, "truth.csv", "image,age,a,b\n1,30,1.0,0.0\n2,40,0.0,1.0\n"), flatAB, "truth.csv"},
		"one-hot from NumPy, with units": {download(flat, "truth.csv", "image,a,b\n-,%,%\n1,1.0e+00,0.0e+00\n2,0.0e+00,1.0e+00\n"), flatAB, "truth.csv"},
		"boxes under a title":            {download(flat, "labels.txt", "Pets\t\t\t\t\t\n1.jpg\ta\tn/a\t0\t9\t9\n2.jpg\tb\t0\t0\t9\t9\n"), flatAB, "labels.txt"},
		"one-hot letters":                {download(flat, "truth.csv", "image,x,y\n1,1,0\n2,0,1\n"), "img/1=train:x img/2=train:y", "truth.csv"},
		"a label beside a flag":          {download(flat, "set.csv", "image,label,checked\n1,1,0\n2,0,1\n"), "img/1=train:1 img/2=train:0", "set.csv"},
		"one table for two splits":       {download("train/1.jpg train/2.jpg test/3.jpg", "labels.csv", "1.jpg,a\n2.jpg,b\n3.jpg,a\n"), ab + " test/3=test:a", "labels.csv"},
		"a table in each split": {download(competition, "train/metadata.csv", "file_name,label\n1.jpg,a\n2.jpg,b\n", "test/metadata.csv", "file_name,label\n1.jpg,b\n2.jpg,a\n"),
			"test/1=test:b test/2=test:a " + ab, ""},
		"Roboflow": {download("train/1.jpg train/2.jpg train/3.jpg valid/1.jpg", "README.dataset.txt", "# Pets\n",
			"train/_classes.csv", "filename, Unlabeled, a, b\n1.jpg, 0, 1, 0\n2.jpg, 0, 0, 1\n3.jpg, 1, 0, 0\n", "valid/_classes.csv", "filename, a, b\n1.jpg, 0, 1\n"),
			ab + " valid/1=val:b", ""},
		"Tiny ImageNet": {download("train/a/images/1.jpg train/b/images/2.jpg val/images/3.jpg test/images/4.jpg", "words.txt", "a\tant\nb\tbee\n",
			"train/a/a_boxes.txt", "1.jpg\t0\t0\t9\t9\n", "val/val_annotations.txt", "3.jpg\tb\t0\t0\t9\t9\n"),
			"train/a/images/1=train:a train/b/images/2=train:b val/images/3=val:b", ""},
		"traffic signs": {download("Train/0/1.jpg Train/1/2.jpg Test/3.jpg Meta/0.jpg", "Meta.csv", "Path,ClassId\nMeta/0.jpg,0\n",
			"Train.csv", "Width,ClassId,Path\n9,0,Train/0/1.jpg\n9,1,Train/1/2.jpg\n", "Test.csv", "Width,ClassId,Path\n9,1,Test/3.jpg\n"),
			"Train/0/1=train:0 Train/1/2=train:1 Test/3=test:1", ""},
		"a table to train on, folders to score": {download("train/1.jpg train/2.jpg val/a/3.jpg", "train.csv", "1.jpg,a\n2.jpg,b\n"), ab + " val/a/3=val:a", ""},
		"the same table with folds":             {download(competition, "train.csv", "id,label\n1,a\n2,b\n", "train_folds.csv", "id,label,fold\n1,a,0\n2,b,1\n"), ab, ""},
		"shards": {download("images_001/images/1.jpg images_002/images/2.jpg", "Data_Entry.csv", "Image Index,Finding Labels,Age\n1.jpg,a,3\n2.jpg,b,4\n"),
			"images_001/images/1=train:a images_002/images/2=train:b", "Data_Entry.csv"},
		"shards of any name": {download("x/1.jpg x/2.jpg y/3.jpg y/4.jpg", "labels.csv", "path,label\nx/1.jpg,a\nx/2.jpg,b\ny/3.jpg,a\ny/4.jpg,b\n"),
			"x/1=train:a x/2=train:b y/3=train:a y/4=train:b", "labels.csv"},
		"a table in each shard": {download("part1/1.jpg part1/2.jpg part2/1.jpg part2/2.jpg", "part1/set.csv", "1.jpg,a\n2.jpg,b\n", "part2/set.csv", "1.jpg,b\n2.jpg,a\n"),
			"part1/1=train:a part1/2=train:b part2/1=train:b part2/2=train:a", ""},
		"folds":            {download("fold_0/a/1.jpg fold_0/b/2.jpg fold_1/a/3.jpg test/a/4.jpg"), "fold_0/a/1=train:a fold_0/b/2=train:b fold_1/a/3=train:a test/a/4=test:a", ""},
		"folds in a split": {download("train/Fold1/a/1.jpg train/Fold2/b/2.jpg val/a/3.jpg"), "train/Fold1/a/1=train:a train/Fold2/b/2=train:b val/a/3=val:a", ""},

		"classes with the same sub-folders": {download("0/x/1.jpg 0/y/2.jpg 1/x/3.jpg 1/y/4.jpg"), "0/x/1=train:0 0/y/2=train:0 1/x/3=train:1 1/y/4=train:1", ""},
		"classes called part":               {download("part1/1.jpg part2/2.jpg", "notes.csv", "when,who\n1,2\n"), "part1/1=train:part1 part2/2=train:part2", ""},
		"classes and their sizes":           {download(classes, "sizes.csv", "file,width\n1.jpg,3\n2.jpg,4\n3.jpg,3\n4.jpg,4\n"), asFolders, ""},
		"classes and their sites":           {download(classes, "metadata.csv", "file,category\n1.jpg,in\n2.jpg,out\n3.jpg,in\n4.jpg,out\n"), asFolders, ""},
		"classes and their ids":             {download(classes, "labels.csv", "file,label\n1.jpg,0\n2.jpg,0\n3.jpg,1\n4.jpg,1\n"), asFolders, ""},
		"classes and predictions":           {download(classes, "test_predictions.csv", "file,label\n1.jpg,x\n2.jpg,y\n3.jpg,x\n4.jpg,y\n"), asFolders, ""},
		"classes and their numbers":         {download("train/a/3.jpg train/b/4.jpg test/0.jpg test/1.jpg", "labels.txt", "0 a\n1 b\n"), "train/a/3=train:a train/b/4=train:b", ""},
		"made-up test labels":               {download(competition+" test/3.jpg", "train.csv", "id,label\n1,a\n2,b\n", "test.csv", "id,label\n1,a\n2,a\n3,a\n"), ab, ""},
		"classes and bad tables":            {download(classes, "labels.csv", "1.jpg,x,y\n", "b/notes.csv", "\"", "set.csv", "7,1,2,3,4\n"), asFolders, ""},
	} {
		t.Run(name, func(t *testing.T) {
			paths := asPublished(t, c.content)
			if c.table != "" {
				paths = append(paths, filepath.Join(paths[0], c.table))
			}
			for _, path := range paths {
				expect.Equal(t, path, describe(load(t, path)), c.want)
			}
			images := 0
			for path := range c.content {
				images += strings.Count(path, ".jpg")
			}
			expect.Equal(t, "images to classify", len(must(List(t.Context(), paths[0])).Entries), images)
		})
	}
}

func TestAmbiguousLayoutsAsk(t *testing.T) {
	for why, content := range map[string]datatest.Files{
		"give the path of one, such as":    download("fold1/train/a/1.jpg fold1/test/a/2.jpg fold2/train/a/2.jpg fold2/test/a/1.jpg"),
		"cannot tell whether the classes":  download("batch1/a/1.jpg batch1/b/2.jpg batch2/a/3.jpg batch2/b/4.jpg"),
		"no class folders":                 download("shard_0/1.jpg shard_1/2.jpg"),
		"not UTF-8":                        download("part1/1.jpg part2/2.jpg", "labels.csv", "1.jpg,caf\xe9\n2.jpg,b\n"),
		"write the images' whole paths":    download("big/1.jpg small/1.jpg", "labels.csv", "1.jpg,a\n"),
		"none of its images can be found":  download("img/1.jpg", "labels.csv", "7.jpg,a\n"),
		"give the path of the table to":    download("img/1.jpg", "coarse.csv", "1.jpg,a\n", "fine.csv", "1.jpg,b\n"),
		"train_fold1.csv both list":        download("img/1.jpg", "train_fold0.csv", "1.jpg,a\n", "train_fold1.csv", "1.jpg,a\n"),
		"val.csv: line 1: cannot tell whi": download("img/1.jpg img/2.jpg", "train.csv", "1.jpg,a\n", "val.csv", "2.jpg,a,b\n"),
	} {
		path := content.Write(t)
		if content["big/1.jpg"] != nil { // Read as a folder, these are two classes.
			path = filepath.Join(path, "labels.csv")
		}
		expect.Mentions(t, openError(t, path), why)
	}
}

// labelled makes a table of one image for each cell.
func labelled(t *testing.T, header string, cells ...string) string {
	text, images := header, ""
	for i, cell := range cells {
		text, images = text+fmt.Sprintf("%d.jpg,%s\n", i, cell), images+fmt.Sprintf(" %d.jpg", i)
	}
	return filepath.Join(download(images, "set.csv", text).Write(t), "set.csv")
}

func TestSeveralLabelsAreListed(t *testing.T) {
	const header = "image,label\n"
	for name, path := range map[string]string{
		"bars":       labelled(t, header, "a|b", "c"),
		"commas":     labelled(t, header, `"a, b"`, "a", "b"),
		"spaces":     labelled(t, header, "a b", "b a"),
		"one list":   labelled(t, "image,labels\n", "a b", "a", "b"),
		"tags":       labelled(t, "image,tags\n", "a b", "c"),
		"brackets":   labelled(t, header, `"['a', 'b']"`, "['c']"),
		"one-hot":    labelled(t, "image,a,b\n", "1,1", "0,1"),
		"a row each": labelled(t, header+"0.jpg,a\n", "b", "c"),
	} {
		for _, path := range []string{path, filepath.Dir(path)} {
			first := load(t, path).Entries[0]
			expect.Equal(t, name, first.Labels, []string{"a", "b"})
			expect.Mentions(t, first.Row, "set.csv:2")
		}
	}
	expect.Equal(t, "a cell each", partsAndLabels(load(t, labelled(t, "", "a", "a,b"))), "train:a train:a+b")
}

func TestNamesOfSeveralWordsAreOneClass(t *testing.T) {
	for _, classes := range [][]string{
		{"horse", "sea", "sea horse"},
		{"horse", "lion", "sea horse", "sea lion"},
		{"green apple", "green pepper", "red apple", "red pepper"},
		{"goldfish, Carassius auratus", "tench, Tinca tinca"},
	} {
		cells := strings.Split(`"`+strings.Join(classes, `"/"`)+`"`, "/")
		expect.Equal(t, "classes", load(t, labelled(t, "image,label\n", cells...)).labels(), classes)
	}
}

func TestRowsAndImagesWithoutLabelsAreNamed(t *testing.T) {
	content := download("1.jpg 2.jpg 3.jpg 4.jpg 5.jpg 6.jpg", "set.csv", "image,a,b\n1,1,0\n2,0,1\n3,0,1\n4,0,0\n5,0.5,0\n")
	set := load(t, content.Write(t))
	expect.Equal(t, "images", partsAndLabels(set), "train:a train:b train:b")
	expect.Mentions(t, set.Skipped, "set.csv:5 the row has no label", `"0.5", not 0 or 1`, "3 such images")
}
