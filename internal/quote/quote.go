// Package quote lists names in messages.
package quote

import (
	"fmt"
	"strconv"
	"strings"
)

// Some quotes at most so many names, and counts the rest.
func Some(names []string, most int) string {
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, strconv.Quote(name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}

// Classes names all the classes of most data sets, yet keeps ImageNet's from filling the screen.
func Classes(names []string) string { return Some(names, 120) }
