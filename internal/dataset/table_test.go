package dataset

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/limit"
)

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
		open := func(text string) loaded {
			return load(t, filepath.Join(datatest.Pictures("img/1.jpg", "img/2.jpg").And(datatest.Files{"set.csv": []byte(text)}).Write(t), "set.csv"))
		}
		reference := open(clean)
		for name, text := range asSpreadsheetsSave(clean) {
			t.Run(name, func(t *testing.T) {
				set := open(text)
				expect.Equal(t, "images", partsAndLabels(set), want)
				expect.Equal(t, "pixels", set.pixels, reference.pixels)
				expect.Equal(t, "skipped", len(set.Skipped), 0)
			})
		}
	}
}

func TestCSVColumnsAndFaultyRows(t *testing.T) {
	root := datatest.Pictures("1.jpg", "2.jpg").And(datatest.Files{
		"paths.csv":  []byte("id,split,Class Name,file_name,group\n1,train,a,1.jpg,p7\n2,Test,b,2.jpg,p8\n3,train,,1.jpg,\n4,train,a,gone.jpg,\n5,train,#N/A,1.jpg,\n6,train,a,2.jpg,\n"),
		"pixels.csv": []byte(",1x1,1x2,2x1,2x2,label\n0,1,2,3,4,7\n1,1,2,300,4,7\n2,5,6,7,8,8\n"),
	}).Write(t)
	set := load(t, filepath.Join(root, "paths.csv"))
	expect.Equal(t, "images", partsAndLabels(set), "train:a test:b train:a")
	expect.Equal(t, "group", set.Entries[1].Group, "p8")
	expect.Mentions(t, set.Skipped, "paths.csv:4 the row has no label", "paths.csv:6 the row has no label", "gone.jpg")

	set = load(t, filepath.Join(root, "pixels.csv"))
	expect.Equal(t, "pixels", set.pixels[1], []uint8{5, 6, 7, 8})
	expect.Mentions(t, set.Skipped, "pixels.csv:3", `"300"`)
}

func TestPixelColumnsGoByTheirNumbers(t *testing.T) {
	for _, text := range []string{"p10,p11,p8,p9,label\n3,4,1,2,a\n", "label,10x1,10x2,9x2,9x1\na,3,4,2,1\n"} {
		expect.Equal(t, text, load(t, datatest.WriteFile(t, "set.csv", []byte(text))).pixels[0], []uint8{1, 2, 3, 4})
	}
	set := load(t, datatest.WriteFile(t, "set.csv", []byte("label,p3,p2,p1,p0\na,4,3,2,1\na,4\n")))
	expect.Mentions(t, set.Skipped, "too few cells")
}

func TestCSVTextThatLooksTheSameIsTheSame(t *testing.T) {
	content := datatest.Pictures("caf\u00e9.jpg", "the\u0301.jpg").And(datatest.Files{"set.csv": []byte("cafe\u0301.jpg,hot drink\nth\u00e9.jpg,hot\u00a0drink\n")})
	for _, path := range []string{content.Write(t), datatest.WriteFile(t, "set.zip", content.Zip())} {
		set := load(t, path)
		expect.Equal(t, path, set.labels(), []string{"hot drink"})
		expect.Equal(t, path, len(set.Entries), 2)
	}
}

func TestTablesPastTheLimitsAreRefusedUnread(t *testing.T) {
	path := datatest.WriteFile(t, "set.csv", []byte("path,label\n1.jpg,a\n\"2.jpg,b\n"))
	for size, why := range map[int64]string{2 * limit.RowBytes: "row 3 is over the limit", limit.TableBytes + 1: "limit of 2 GiB"} {
		expect.NoError(t, os.Truncate(path, size))
		expect.Mentions(t, openError(t, path), why)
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
		expect.Mentions(t, openError(t, datatest.WriteFile(t, "set.csv", []byte(text))), "set.csv", why)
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
		for i, e := range set.Entries {
			if len(e.Labels) == 0 && e.Image != nil || slices.Contains(e.Labels, "") || e.Image != nil && len(imaging.Pixels(e.Image)) == 0 {
				t.Errorf("row %d is %+v", i, e)
			}
		}
	})
}
