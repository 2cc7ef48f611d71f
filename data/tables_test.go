package data

import (
	"bytes"
	"encoding/binary"
	"image"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/cnn/cnn/internal/limit"

	"golang.org/x/text/encoding/unicode"
)

func idx(shape []uint32, content ...uint8) []byte {
	header := must(binary.Append([]byte{0, 0, 8, byte(len(shape))}, binary.BigEndian, shape))
	return append(header, content...)
}

func idxLabels(labels ...uint8) []byte { return idx([]uint32{uint32(len(labels))}, labels...) }

// idxImages holds 2x3 images whose pixels count up from 0.
func idxImages(count uint32) []byte {
	file := idx([]uint32{count, 2, 3})
	for i := range 6 * count {
		file = append(file, uint8(i))
	}
	return file
}

func TestIDXFileNamedOutright(t *testing.T) {
	root := files{
		"train-images-idx3-ubyte": idxImages(1), "train-labels-idx1-ubyte": idxLabels(1),
		"t10k-images-idx3-ubyte": idxImages(2), "t10k-labels-idx1-ubyte": idxLabels(10, 9),
	}.write(t)
	set := load(t, filepath.Join(root, "t10k-images-idx3-ubyte"))
	equal(t, "classes", set.Classes(), []string{"9", "10"})
	equal(t, "second image", must(set.Image(1)), toImage([]uint8{6, 7, 8, 9, 10, 11}, 3, 2, 1))
	equal(t, "as a file", must(Decode(must(set.Bytes(1)))), must(set.Image(1)))
}

func TestBadIDXFilesSayWhy(t *testing.T) {
	for why, content := range map[string]files{
		"cut off":           {"a-images-idx3-ubyte": idxImages(2)[:20]},
		"3 images, but":     {"a-images-idx3-ubyte": idxImages(3)},
		"must end in .gz":   {"a-images-idx3-ubyte": gzipped(idxImages(2))},
		"limit of 2 GiB":    {"a-images-idx3-ubyte": idx([]uint32{1 << 31, 1 << 31, 1 << 31})},
		"needs its partner": {},
		"more than one":     {"a-images-idx3-ubyte": idxImages(2), "b-images-idx3-ubyte": idxImages(2)},
	} {
		_, err := Open(content.and(files{"a-labels-idx1-ubyte": idxLabels(1, 2)}).write(t))
		mentions(t, err, why)
	}
}

func TestMNIST(t *testing.T) {
	set := must(Open(filepath.Join(env(t, "CNN_DATASETS"), "mnist")))
	equal(t, "training images", set.Only(Train).Counts(), []int{5923, 6742, 5958, 6131, 5842, 5421, 5918, 6265, 5851, 5949})
	equal(t, "test images", set.ForEvaluation().Len(), 10000)
	profile := set.Profile()
	equal(t, "profile", []any{profile.Width, profile.Grey}, []any{28, true})
	within(t, "mean and std", append(profile.Mean, profile.Std...), []float32{0.1307, 0.3081}, 0.02)
}

// asSpreadsheetsSave returns a clean CSV text in the ways that people have it.
func asSpreadsheetsSave(clean string) map[string]string {
	header, rows, _ := strings.Cut(clean, "\n")
	semicolons := strings.ReplaceAll(clean, ",", ";")
	return map[string]string{
		"no header":     rows,
		"BOM and CRLF":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":            strings.ReplaceAll(semicolons, "\n", "\r"),
		"semicolons":    semicolons,
		"tabs, UTF-16":  must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))),
		"blank rows":    "\n" + strings.ReplaceAll(clean, "\n", "\n,,\n\n"),
		"a title":       "sep=;\nMy pictures, 2024;\n\n" + semicolons,
		"spaces, case":  strings.ToUpper(header) + "\n" + strings.ReplaceAll(rows, ",", " , "),
		"quotes":        `"` + strings.NewReplacer(",", `","`, "\n", "\"\n\"").Replace(strings.TrimSpace(clean)) + `"`,
		"empty columns": "," + strings.ReplaceAll(clean, "\n", ",,\n,"),
		"header again":  strings.Replace(clean, rows, header+"\n"+rows, 1),
	}
}

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	for clean, want := range map[string]string{
		"path,label\nimg/1.jpg,cat\nimg\\2.jpg,dög\n":                      "train:cat train:dög",
		"label,pixel0,pixel1,pixel2,pixel3\n5,0,255,3,4\n0.0,9,8.0,7,6\n":  "train:5 train:0",
		"label,0,1,2,3\nshirt,0,255,3,4\nboot,9,8,7,6\nboot,19,18,17,16\n": "train:shirt train:boot train:boot",
	} {
		open := func(text string) *Set {
			return load(t, filepath.Join(pictures("img/1.jpg", "img/2.jpg").and(files{"set.csv": []byte(text)}).write(t), "set.csv"))
		}
		reference := open(clean)
		for name, text := range asSpreadsheetsSave(clean) {
			t.Run(name, func(t *testing.T) {
				set := open(text)
				equal(t, "images", census(set), want)
				equal(t, "hashes", set.Hashes(), reference.Hashes())
				equal(t, "skipped", set.Skipped(), []Skipped{})
			})
		}
	}
}

func TestCSVColumnsAndFaultyRows(t *testing.T) {
	root := pictures("1.jpg", "2.jpg").and(files{
		"paths.csv":  []byte("id,split,Class Name,file_name,group\n1,train,a,1.jpg,p7\n2,Test,b,2.jpg,p8\n3,train,,1.jpg,\n4,train,a,gone.jpg,\n5,train,#N/A,1.jpg,\n6,train,a,2.jpg,\n"),
		"pixels.csv": []byte(",1x1,1x2,2x1,2x2,label\n0,1,2,3,4,7\n1,1,2,300,4,7\n2,5,6,7,8,8\n"),
	}).write(t)
	set := load(t, filepath.Join(root, "paths.csv"))
	equal(t, "images", census(set), "train:a test:b train:a")
	equal(t, "group", set.items[1].Group, "p8")
	mentions(t, set.Skipped(), "paths.csv:4 the row has no label", "paths.csv:6 the row has no label", "gone.jpg")

	set = load(t, filepath.Join(root, "pixels.csv"))
	equal(t, "pixels", must(set.Image(1)).(*image.Gray).Pix, []uint8{5, 6, 7, 8})
	mentions(t, set.Skipped(), "pixels.csv:3", `"300"`)
}

func TestPixelColumnsGoByTheirNumbers(t *testing.T) {
	for _, text := range []string{"p10,p11,p8,p9,label\n3,4,1,2,a\n", "label,10x1,10x2,9x2,9x1\na,3,4,2,1\n"} {
		equal(t, text, must(load(t, writeFile(t, "set.csv", []byte(text))).Image(0)).(*image.Gray).Pix, []uint8{1, 2, 3, 4})
	}
	set := load(t, writeFile(t, "set.csv", []byte("label,p3,p2,p1,p0\na,4,3,2,1\na,4\n")))
	mentions(t, set.Skipped(), "too few cells")
}

func TestCSVTextThatLooksTheSameIsTheSame(t *testing.T) {
	content := pictures("caf\u00e9.jpg", "the\u0301.jpg").and(files{"set.csv": []byte("cafe\u0301.jpg,hot drink\nth\u00e9.jpg,hot\u00a0drink\n")})
	for _, path := range []string{content.write(t), writeFile(t, "set.zip", content.zip())} {
		set := load(t, path)
		equal(t, path, set.Classes(), []string{"hot drink"})
		equal(t, path, set.Len(), 2)
	}
}

func TestTablesPastTheLimitsAreRefusedUnread(t *testing.T) {
	path := writeFile(t, "set.csv", []byte("path,label\n1.jpg,a\n\"2.jpg,b\n"))
	for size, why := range map[int64]string{2 * limit.RowBytes: "row 3 is over the limit", limit.TableBytes + 1: "limit of 2 GiB"} {
		check(t, os.Truncate(path, size))
		_, err := Open(path)
		mentions(t, err, why)
	}
}

func TestAmbiguousCSVSaysWhy(t *testing.T) {
	for text, why := range map[string]string{
		"":                                       "expected the columns",
		"path,label\n":                           "no rows",
		"1.jpg,cat,indoor\n":                     "line 1: cannot tell which column",
		"7,1,2,3,4,5\n":                          "5 pixels",
		"1.jpg,caf\xe9\n":                        "CSV UTF-8",
		"7,0,0,0,1\n7,0,0,0.5,1\n7,0,0,0.25,1\n": "not a whole number",
	} {
		_, err := Open(writeFile(t, "set.csv", []byte(text)))
		mentions(t, err, "set.csv", why)
	}
}

func FuzzCSV(f *testing.F) {
	for _, clean := range []string{"path,label\n1.jpg,a\n", "label,p0,p1,p2,p3\n1,2,3,4,5\n"} {
		for _, text := range asSpreadsheetsSave(clean) {
			f.Add([]byte(text))
		}
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		set, err := OpenFS(fstest.MapFS{"set.csv": {Data: text}})
		if err != nil {
			return
		}
		for i, it := range set.items {
			if _, err := set.Image(i); it.Class == "" || it.tableRow && err != nil {
				t.Errorf("row %d of class %q: %v", i, it.Class, err)
			}
		}
	})
}

func FuzzIDX(f *testing.F) {
	f.Add(idxImages(2))
	f.Add(idx([]uint32{60000, 28, 28}, 1, 2, 3))
	f.Fuzz(func(t *testing.T, file []byte) {
		if rows, shape, err := readIDX(bytes.NewReader(file), 3); err == nil {
			equal(t, "pixels", bytes.Join(rows, nil), file[16:][:shape[0]*shape[1]*shape[2]])
		}
	})
}
