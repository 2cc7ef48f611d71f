package learn

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const folderNameBytes = 255

// reservedName matches what Windows takes for a device, and the folders that readers of a data set pass over.
var reservedName = regexp.MustCompile(`(?i)^((con|prn|aux|nul|com\d|lpt\d)(\.|$)|__|@|\$|lost\+found$|System Volume Information$)`)

// CleanLabel gives a label the one spelling under which its class is known, or says why it cannot name one.
func CleanLabel(label string) (string, error) {
	label = norm.NFC.String(strings.TrimSpace(label))
	switch {
	case label == "":
		return "", errors.New("the label is empty")
	case !utf8.ValidString(label) || strings.ContainsFunc(label, unicode.IsControl):
		return "", fmt.Errorf("the label %.100q holds a control character, or is not UTF-8", label)
	case len(folderOf(label)) > folderNameBytes:
		return "", fmt.Errorf("the label %.40q... is too long for a folder's name, which has %d bytes at most", label, folderNameBytes)
	}
	return label, nil
}

// folderOf names a class's folder. Whatever could mean something in a path is written as %XX.
func folderOf(label string) string {
	var name strings.Builder
	for i, c := range []byte(label) {
		atAnEnd := i == 0 || i == len(label)-1
		if strings.IndexByte(`%/\:*?"<>|`, c) >= 0 || c == '.' && atAnEnd || i == 0 && reservedName.MatchString(label) {
			fmt.Fprintf(&name, "%%%02X", c)
		} else {
			name.WriteByte(c)
		}
	}
	return name.String()
}

// labelOf is the inverse of folderOf. It takes any other folder's name as it stands.
func labelOf(folder string) string {
	if label, err := url.PathUnescape(folder); err == nil {
		folder = label
	}
	return norm.NFC.String(folder)
}
