package data

import (
	"path/filepath"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/setting"
)

func TestRelabel(t *testing.T) {
	const header = "path,label,was,looks_like,doubt\n"
	for _, c := range []struct{ sheet, want, note, fault string }{
		{sheet: header, want: "train:007 train:cat train:cat", note: "changes nothing"},
		{sheet: header + "pets/cat/1.jpg,'007,cat,'007,1\npets/cat/2.jpg,cat,cat,'007,1\n", want: "train:007 train:007 train:cat", note: `1.jpg is "007", not "cat"`},
		{sheet: header + "../pets/cat/1.jpg,,cat,'007,1\npets/007/3.jpg,cat,cat,'007,1\n", want: "train:007 train:cat", note: "leaves out 1 image"},
		{sheet: "Label;Path\r\nfox;pets\\cat\\2.jpg\r\n;pets/cat/1.jpg\r\n", want: "train:007 train:cat train:fox", note: "corrects 1 label"},
		{sheet: "path,label\nother/4.jpg,cat\n", want: "train:007 train:cat train:cat", note: "other/4.jpg (line 2)"},
		{sheet: "path,label\npets/cat/1.jpg,7\n", fault: `line 2: "7" is not one of the classes`},
		{sheet: "path,label\npets/cat/1.jpg,#REF!\n", fault: `"#REF!" is not one`},
		{sheet: "path,label\npets/cat/1.jpg,fox\npets/cat/1.jpg,007\n", fault: "lines 2 and 3"},
		{sheet: "path,label\ngone/1.jpg,cat\n", fault: "none of its images"},
		{sheet: "a,b\n1,2\n", fault: `"path" and "label"`},
	} {
		root := datatest.Pictures("pets/cat/1.jpg", "pets/cat/2.jpg", "pets/007/3.jpg", "other/4.jpg").
			And(datatest.Files{"pets/fox/": nil, "sheets/s.csv": []byte(c.sheet)}).Write(t)
		set, err := openBelow(t, root, OpenConfig{Relabel: []string{"sheets/s.csv"}}, filepath.Join(root, "pets"))
		if c.fault != "" {
			expect.Mentions(t, err, "s.csv", c.fault)
			continue
		}
		expect.NoError(t, err)
		expect.Equal(t, c.sheet, partsAndClasses(set), c.want)
		expect.Mentions(t, set.Notes(), c.note)
	}
}

func TestRelabelReachesArchivesAndHeldOutImages(t *testing.T) {
	root := datatest.Pictures("val/cat/8.jpg", "val/dog/9.jpg").And(datatest.Files{
		"pets.zip":  datatest.Pictures("cat/1.jpg", "cat/2.jpg", "dog/3.jpg").Zip(),
		"first.csv": []byte("path,label\npets.zip/cat/1.jpg,dog\npets.zip/cat/2.jpg,dog\nval/cat/8.jpg,dog\n"),
		"later.csv": []byte("path,label\npets.zip/cat/2.jpg,cat\n"),
	}).Write(t)
	set := must(openBelow(t, root, OpenConfig{Relabel: []string{"first.csv", "later.csv"}}, "pets.zip"))
	expect.Equal(t, "the archive", partsAndClasses(set), "train:dog train:cat train:dog")
	expect.Equal(t, "the held-out images", partsAndClasses(must(set.OpenAlike(t.Context(), "val"))), "train:dog train:dog")
}

func TestColumnsCanBeNamed(t *testing.T) {
	root := datatest.Pictures("steel/a/1.jpg", "steel/a/2.jpg", "steel/b/3.jpg", "new/4.jpg").And(datatest.Files{
		"steel/log.csv": []byte("Shift log\nthumb,label,Part,Photo No,fold,coil\nt.jpg,x,dent,a/1.jpg,train,c1\nt.jpg,y,rust,a/2.jpg,train,c1\nt.jpg,x,dent,b/3.jpg,test,c2\n"),
		"log.jsonl":     []byte(`{"picture": "new/4.jpg", "part": "rust", "label": "x"}`),
		"odd.csv":       []byte("picture,flaw,operator\nnew/4.jpg,rust,Ann\n"),
		"sheet.csv":     []byte("path,label\nnew/4.jpg,dent\n"),
	}).Write(t)
	all := OpenConfig{Columns: Columns{Path: "photo_no", Label: "part", Split: "fold", Group: "coil"}}
	for _, source := range []string{"steel", "steel/log.csv"} {
		set := must(openBelow(t, root, all, source, "sheet.csv"))
		expect.Equal(t, source, partsAndClasses(set), "train:dent train:rust test:dent train:dent")
		expect.Equal(t, "groups", set.groupColumn(), []string{"c1", "c1", "c2", ""})
	}
	for source, columns := range map[string]Columns{"log.jsonl": {Path: "picture", Label: "part"}, "odd.csv": {Label: "flaw"}} {
		expect.Equal(t, source, partsAndClasses(must(openBelow(t, root, OpenConfig{Columns: columns}, source))), "train:rust")
	}
	for source, want := range map[string]string{
		"sheet.csv": `--label-column "flow": the table has no such column; it has "path", "label"`,
		"odd.csv":   `as --label-column: "picture", "flaw", "operator"`,
	} {
		_, err := openBelow(t, root, OpenConfig{Columns: Columns{Label: "flow"}}, source)
		expect.Mentions(t, setting.WithFlags(err), want)
	}
}
