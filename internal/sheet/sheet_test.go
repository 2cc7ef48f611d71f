package sheet

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/atomicfile"
)

func TestNamesStayText(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+a": "'+a", "-a.jpg": "'-a.jpg", "@a": "'@a", "\t=1": "'\t=1", " a": "' a", "'=1": "''=1",
		"007": "'007", "1.10": "'1.10", "3-4": "'3-4", "1E5": "'1E5", "MARCH1": "'MARCH1", "5%": "'5%", "true": "'true",
		"123456789012": "'123456789012",
		"":             "", "7": "7", "0": "0", "cat": "cat", "may": "may", "'tis": "'tis", "'7": "'7", "007.jpg": "007.jpg", "e5": "e5",
	} {
		if got := escape(text); got != want || Plain(got) != text {
			t.Errorf("%q is written as %q and read as %q; want %q", text, got, Plain(got), want)
		}
	}
}

func TestOnlyAnUneditedSheetIsReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sheet.csv")
	write := func() error {
		return Write(path, []string{"path", "=label", "n"}, slices.Values([][]any{{"a,b.jpg", "007", float32(-0.5)}, {"c.jpg", nil, true}, {"d.jpg"}}))
	}
	if err := errors.Join(write(), write()); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	const want = "\ufeffpath,'=label,n,SUM\n\"a,b.jpg\",'007,-0.500000,\nc.jpg,,yes,\nd.jpg,,,\n"
	if got := checksumHeading.ReplaceAllString(string(text), ",SUM\n"); got != want {
		t.Errorf("the sheet is %q; want %q", got, want)
	}
	for _, edited := range [][]byte{
		bytes.Replace(text, []byte("'007"), []byte("cat"), 1), bytes.TrimSuffix(text, []byte("d.jpg,,,\n")), []byte("path,label\n"),
	} {
		if err := os.WriteFile(path, edited, 0o666); err != nil {
			t.Fatal(err)
		}
		if err := write(); !errors.Is(err, atomicfile.ErrForeign) || Check(path) == nil {
			t.Errorf("%q was replaced: %v", edited, err)
		}
	}
}

func TestPathStartsFromTheSheet(t *testing.T) {
	t.Chdir(t.TempDir())
	file := filepath.Join("inbox", "a.jpg")
	absolute, _ := filepath.Abs(file)
	for sheet, want := range map[string]string{"s.csv": "inbox/a.jpg", "inbox/s.csv": "a.jpg", "sheets/s.csv": absolute} {
		if got := Path(sheet, file); got != want {
			t.Errorf("in %s the path is %s; want %s", sheet, got, want)
		}
	}
}
