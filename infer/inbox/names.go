package inbox

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cnn/cnn/internal/classname"
)

// unsafeInName matches what would leave a folder, hide a file, or be refused by some file system.
var unsafeInName = regexp.MustCompile(`[/\\:*?"<>|\x00-\x1f]|^\.|[. ]$|^$`)

// safeName makes any text one part of a path.
func safeName(text string) string {
	const longest = 200 // leaves room for a number and an extension
	name := unsafeInName.ReplaceAllString(strings.ToValidUTF8(text[:min(len(text), longest)], "_"), "_")
	if !filepath.IsLocal(name) { // such as NUL on Windows
		return "_" + name
	}
	return name
}

// folderNames gives each class a folder of its own, also where a file system ignores case.
func folderNames(classes []string) map[string]string {
	folders, taken := map[string]string{}, map[string]bool{UnsureFolder: true, NoneFolder: true}
	key := func(name string) string { return strings.ToLower(classname.Key(name)) }
	for _, class := range classes {
		name := safeName(class)
		for n := 2; taken[key(name)]; n++ {
			name = fmt.Sprint(safeName(class), "-", n)
		}
		folders[class], taken[key(name)] = name, true
	}
	return folders
}

// fileName divides the safe name of an image before its extension.
func fileName(path string) (stem, extension string) {
	name := filepath.Base(path)
	if extension = filepath.Ext(name); len(extension) > len(".jpeg") || unsafeInName.MatchString("a"+extension) {
		extension = ""
	}
	return safeName(strings.TrimSuffix(name, extension)), extension
}
