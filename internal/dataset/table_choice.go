package dataset

// A download may hold class folders, tables of labels, and tables about something else. The
// training images settle what the classes are. Other tables and folders count if they share those.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/quote"
)

var (
	// labelsName matches the name of a file that is meant to give labels.
	labelsName = regexp.MustCompile(`(?i)label|annotation|truth|class|metadata|train|val|test`)
	// answersName matches that of a file of a model's answers, or of a competition's made-up ones.
	answersName = regexp.MustCompile(`(?i)submi(t|ssion)|predict`)
	// foldName matches that of a table of one fold, whose held-out images are another's training images.
	foldName = regexp.MustCompile(`(?i)(fold|split|train|cv)[-_ ]?\d`)
)

// readTables reads the files that may give labels. Text files mostly do not, so they need a name that says so.
func (t *tree) readTables(ctx context.Context, images []file) (tables []*table) {
	index := newImageIndex(t, func() []file { return images })
	for _, f := range t.matching(isTable) {
		name := path.Base(f.path)
		if answersName.MatchString(name) || !isCSV(name) && !labelsName.MatchString(name) {
			continue
		}
		// A file that is named after an image describes that one alone.
		if stem := withoutExtension(name); partNames[stem] != "" || index.byName()[stem] == nil {
			tables = append(tables, index.readTable(ctx, f))
		}
	}
	return slices.DeleteFunc(tables, (*table).holdsSuspects)
}

// withTables gives the images the labels of their folders or of the tree's tables.
func (l *layout) withTables(ctx context.Context, images []file) (Contents, error) {
	all := l.readTables(ctx, images)
	if err := ctx.Err(); err != nil {
		return Contents{}, err
	}
	for _, t := range all {
		if t.err == nil && l.isPlaceholder(t) {
			t.err = errors.New("it gives every test image the same label, as a sample submission does")
		}
	}
	readable := slices.DeleteFunc(slices.Clone(all), func(t *table) bool { return t.err != nil })
	if len(labelsOf(l.entries)) > 1 || slices.ContainsFunc(readable, (*table).listsPaths) {
		readable = slices.DeleteFunc(readable, func(t *table) bool { return !t.listsPaths() })
	}
	folderOf := make(map[string]string, len(l.entries))
	for _, e := range l.entries {
		folderOf[e.Path] = classname.Key(e.Labels[0])
	}
	training := slices.DeleteFunc(slices.Clone(l.entries), l.isHeldOut)
	classes := labelsOf(training)
	primary := slices.DeleteFunc(slices.Clone(readable), func(t *table) bool {
		if len(classes) < 2 {
			return len(classes) == 1 && most(t.Entries, l.isHeldOut)
		}
		return !l.tableGivesClasses(t, folderOf, len(training))
	})
	if len(primary) > 0 {
		return l.byTables(primary, readable, all, images)
	}
	for _, t := range all {
		// Beside class folders, a table that cannot be read may well be about something else.
		if t.err != nil && len(training) == len(l.entries) && areContainers(classes) && (len(l.entries) == 0 && !hasSuffix(t.path, ".txt") || !errors.Is(t.err, errNoColumns)) {
			return Contents{}, Named(t.path, t.err)
		}
	}
	if l.ambiguity != nil {
		return Contents{}, l.ambiguity
	}
	return l.byFolders(all, folderOf, classes)
}

func (t *table) listsPaths() bool { return t.columns.pixels == nil }

// namedPart is the part that the table's name speaks of, or else its folder's.
func (t *table) namedPart() Part { return cmp.Or(t.part, partIn(path.Base(path.Dir(t.path)))) }

func (l *layout) isHeldOut(e Entry) bool { return cmp.Or(l.parts[e.Path], Train) != Train }

func (l *layout) isPlaceholder(t *table) bool {
	const leastRows = 3
	return len(t.Entries) >= leastRows && len(labelsOf(t.Entries)) == 1 && most(t.Entries, func(e Entry) bool { return l.parts[e.Path] == Test })
}

// tableGivesClasses reports whether a table, and not the folders, says what the classes are.
func (l *layout) tableGivesClasses(t *table, folderOf map[string]string, trainingImages int) bool {
	covered, agreeing := 0, 0
	folders, pairs, commonest := map[string]bool{}, map[[2]string]int{}, map[string]int{}
	for _, e := range t.Entries {
		if folder, has := folderOf[e.Path]; has && !l.isHeldOut(e) {
			pair := [2]string{folder, e.firstLabel()}
			covered, folders[folder] = covered+1, true
			pairs[pair]++
			commonest[folder] = max(commonest[folder], pairs[pair])
			if classname.Index(e.Labels, folder) >= 0 {
				agreeing++
			}
		}
	}
	if covered == 0 {
		return len(t.Entries) > len(l.entries) && !most(t.Entries, l.isHeldOut) && t.hasPlainLabel()
	}
	following := 0
	for _, count := range commonest {
		following += count
	}
	if t.isNamed() {
		return true
	}
	if t.multiLabel && 2*agreeing > covered && 10*covered > 9*trainingImages {
		return true // The folders can give only one of each image's labels.
	}
	if 2*agreeing > covered || 10*following > 9*covered {
		return false // The labels follow the folders, by the same names or by others.
	}
	// The labels cut across the folders, as a table of where each picture was taken does too.
	meant := labelsName.MatchString(path.Base(t.path))
	plain := t.hasPlainLabel() || meant && t.columns.header == nil
	return areContainers(folders) || 2*covered > trainingImages && (meant && plain || areNumbered(folders) && (meant || plain))
}

// among makes a test of whether an entry's label, if it has any, is one of the classes.
func among(classes map[string]bool) func(Entry) bool {
	return func(e Entry) bool { return len(e.Labels) == 0 || classes[classname.Key(e.Labels[0])] }
}

// byFolders takes the classes from the folders, and adds the held-out images that only a table labels.
func (l *layout) byFolders(tables []*table, folderOf map[string]string, classes map[string]bool) (Contents, error) {
	lacksClass := func(e Entry) bool { return l.isHeldOut(e) && !classes[folderOf[e.Path]] }
	var used []*table
	var notes []Skipped
	for _, t := range tables {
		switch {
		case t.err != nil:
			if cmp.Or(t.namedPart(), Train) != Train && !errors.Is(t.err, errNoColumns) {
				notes = append(notes, Skip(l.name(t.path), t.err))
			}
		case !t.listsPaths() || !most(t.Entries, lacksClass):
		case t.namedPart() == "" && len(t.Entries) <= len(classes): // a list of the classes, whose numbers are no image's id
		case most(t.Entries, among(classes)):
			used = append(used, t)
		default:
			notes = append(notes, Skipped{l.name(t.path), "its labels are not the names of the class folders"})
		}
	}
	found, err := l.join(used)
	listed, replaced := map[string]bool{}, map[Part]bool{}
	for _, e := range found.Entries {
		listed[e.Path], replaced[l.parts[e.Path]] = true, true
	}
	own := slices.DeleteFunc(slices.Clone(l.entries), func(e Entry) bool {
		return listed[e.Path] || l.isHeldOut(e) && replaced[e.Part] && lacksClass(e)
	})
	return Contents{
		Entries: append(own, found.Entries...), Skipped: slices.Concat(l.unlabelledNotes(listed), found.Skipped, notes), EmptyClasses: l.emptyClasses(),
	}, err
}

// byTables takes the classes from the primary tables, and adds the held-out parts that share them.
func (l *layout) byTables(primary, readable, all []*table, images []file) (found Contents, err error) {
	primary = prefer(primary, (*table).isNamed)
	// Beside train.csv, a table of no part holds something else, or the same again.
	primary = prefer(primary, func(t *table) bool { return t.part == Train || t.part == "" && t.namedPart() == Train })
	primary = prefer(primary, func(t *table) bool { return t.hasPlainLabel() || slices.Contains(labelHeadings, t.labelHeading()) })
	classes := map[string]bool{}
	for _, t := range primary {
		maps.Copy(classes, labelsOf(t.Entries))
	}
	used := slices.DeleteFunc(slices.Clone(readable), func(t *table) bool {
		heldOut := cmp.Or(t.namedPart(), Train) != Train || most(t.Entries, l.isHeldOut)
		return !slices.Contains(primary, t) && (!heldOut || t.labelHeading() != primary[0].labelHeading() && !most(t.Entries, among(classes)))
	})
	listed, listedFolders := map[string]bool{}, map[string]bool{}
	for _, t := range used {
		for _, e := range t.Entries {
			listed[e.Path], listedFolders[path.Dir(e.Path)] = true, true
		}
	}
	heldOut := slices.DeleteFunc(slices.Clone(l.entries), func(e Entry) bool { return !l.isHeldOut(e) || listed[e.Path] })
	if !most(heldOut, among(classes)) {
		heldOut = nil
	}
	if len(used) == 1 && len(heldOut) == 0 {
		found = used[0].alone()
	} else if found, err = l.join(used); err != nil {
		return found, err
	}
	found.Entries = append(found.Entries, heldOut...)
	unlisted := slices.DeleteFunc(slices.Clone(images), func(f file) bool { return listed[f.path] || !listedFolders[path.Dir(f.path)] })
	if len(unlisted) > 0 {
		reason := fmt.Sprintf("no table gives its label (%s in all)", quote.Count(len(unlisted), "such image"))
		found.Skipped = append(found.Skipped, Skipped{l.name(unlisted[0].path), reason})
	}
	notes, err := unreadParts(all, used)
	found.Skipped = append(found.Skipped, notes...)
	return found, err
}

// unreadParts reports on the tables that cannot be read. One that a whole part depends on is an error.
func unreadParts(all, used []*table) (notes []Skipped, err error) {
	for _, t := range all {
		part, noLabels := t.namedPart(), errors.Is(t.err, errNoColumns)
		isNeeded := part != "" && !slices.ContainsFunc(used, func(other *table) bool { return cmp.Or(other.namedPart(), Train) == part })
		switch {
		case t.err == nil || noLabels && (!isNeeded || !isCSV(t.path)):
		case isNeeded && part != Test: // Competitions withhold the test part's labels.
			return nil, Named(t.path, t.err)
		default:
			notes = append(notes, Skip(t.tree.name(t.path), t.err))
		}
	}
	return notes, nil
}

// join puts several tables together. Where two of one part list the same image, they must agree.
func (l *layout) join(tables []*table) (found Contents, err error) {
	type source struct {
		table  *table
		labels []string
	}
	sources, pixelParts := map[listedImage]source{}, map[Part]bool{}
	for _, t := range tables {
		if part := t.namedPart(); !t.listsPaths() {
			if part == "" && pixelParts[part] {
				return found, errors.New("it holds several CSV files; give the path of the one to read")
			}
			pixelParts[part], t.part = true, part
		}
		for _, e := range t.Entries {
			e.Part = cmp.Or(e.Part, t.part, l.parts[e.Path], Train)
			switch first, seen := sources[e.listed()]; {
			case !t.listsPaths() || first.table == t:
			case !seen:
				sources[e.listed()] = source{t, e.Labels}
			case slices.Equal(first.labels, e.Labels) && !foldName.MatchString(t.path):
				continue
			default:
				return found, fmt.Errorf("%s and %s both list %s; give the path of the table to read", first.table.path, t.path, e.Path)
			}
			found.Entries = append(found.Entries, e)
		}
		found.Skipped = append(found.Skipped, t.Skipped...)
	}
	return found, nil
}
