package learn

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/train"
)

const logFile = "learn.db"

var logSchema = []string{`
	CREATE TABLE training_log (
		uuid            TEXT NOT NULL UNIQUE,
		date            TEXT NOT NULL,
		kind            TEXT NOT NULL,
		split           REAL NOT NULL,
		train_images    INTEGER NOT NULL,
		held_out_images INTEGER NOT NULL,
		seconds         REAL NOT NULL,
		accuracy        REAL,
		f1              REAL,
		evaluation      TEXT NOT NULL,
		file            TEXT,
		version         TEXT NOT NULL,
		outcome         TEXT NOT NULL,
		labelling       INTEGER
	);
	CREATE TABLE labellings (id INTEGER PRIMARY KEY AUTOINCREMENT, labels TEXT NOT NULL);
	CREATE TABLE requests (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, attempts INTEGER NOT NULL DEFAULT 0);
	CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)`, `
	CREATE TABLE label_events (image TEXT PRIMARY KEY, label TEXT NOT NULL, microseconds INTEGER NOT NULL) WITHOUT ROWID;
	CREATE TABLE positions (topic TEXT, partition INTEGER, next_offset INTEGER NOT NULL, PRIMARY KEY (topic, partition))`, `
	CREATE TABLE origins (image TEXT NOT NULL, id TEXT NOT NULL, UNIQUE (image, id));
	CREATE TABLE sides (image TEXT PRIMARY KEY, held_out INTEGER NOT NULL) WITHOUT ROWID;
	CREATE TABLE unscored (uuid TEXT PRIMARY KEY, classes TEXT NOT NULL) WITHOUT ROWID`,
}

// Build is one candidate: a row of training_log, with what the pointer says of it.
type Build struct {
	ID            string    `json:"id"`
	Date          time.Time `json:"date"`
	Kind          Kind      `json:"kind"`
	Split         float64   `json:"split"` // the share of the images that was held out
	TrainImages   int       `json:"train_images"`
	HeldOutImages int       `json:"held_out_images"` // that it was scored on
	Seconds       float64   `json:"seconds"`
	Accuracy      *float64  `json:"accuracy"` // nil unless each of its classes was scored
	F1            *float64  `json:"f1"`
	Unscored      []string  `json:"unscored_classes,omitempty"` // its classes that had no image to be scored on
	Evaluation    string    `json:"evaluation"`
	File          string    `json:"file"`    // below the folder; empty if it failed or has been pruned
	Version       string    `json:"version"` // as in its predictions
	Outcome       string    `json:"outcome"` // that it was promoted, or why not
	Best          bool      `json:"best"`
	Pinned        bool      `json:"pinned"`

	labelling int64
}

// labelling is the held-out images as they were labelled at one time.
type labelling map[imageID]string

// journal is the learner's database. Servers never read it.
type journal struct{ *sql.DB }

func (j journal) add(ctx context.Context, b Build) error {
	if len(b.Unscored) > 0 {
		classes, _ := json.Marshal(b.Unscored) // Strings always encode.
		if _, err := j.ExecContext(ctx, "REPLACE INTO unscored VALUES (?, ?)", b.ID, string(classes)); err != nil {
			return err
		}
	}
	_, err := j.ExecContext(ctx, "INSERT INTO training_log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULLIF(?, ''), ?, ?, ?)",
		b.ID, b.Date.UTC().Format(time.RFC3339), string(b.Kind), b.Split, b.TrainImages, b.HeldOutImages, b.Seconds,
		b.Accuracy, b.F1, b.Evaluation, b.File, b.Version, b.Outcome, b.labelling)
	return err
}

func (j journal) setOutcome(ctx context.Context, id, outcome string) error {
	_, err := j.ExecContext(ctx, "UPDATE training_log SET outcome = ? WHERE uuid = ?", outcome, id)
	return err
}

func (j journal) builds(ctx context.Context) (builds []Build, err error) {
	err = query(ctx, j.DB, func(row *sql.Rows) error {
		var b Build
		var date string
		var unscored []byte
		err := row.Scan(&b.ID, &date, &b.Kind, &b.Split, &b.TrainImages, &b.HeldOutImages, &b.Seconds,
			&b.Accuracy, &b.F1, &b.Evaluation, &b.File, &b.Version, &b.Outcome, &unscored)
		if err != nil {
			return err
		}
		b.Date, _ = time.Parse(time.RFC3339, date)
		err = json.Unmarshal(unscored, &b.Unscored)
		builds = append(builds, b)
		return err
	}, `SELECT uuid, date, kind, split, train_images, held_out_images, seconds, accuracy, f1, evaluation, COALESCE(file, ''), version, outcome,
		COALESCE(classes, 'null') FROM training_log LEFT JOIN unscored USING (uuid) ORDER BY training_log.rowid`)
	return builds, err
}

func (j journal) addLabelling(ctx context.Context, labels labelling) (id int64, err error) {
	text, _ := json.Marshal(labels) // Strings always encode.
	err = j.QueryRowContext(ctx, "INSERT INTO labellings (labels) VALUES (?) RETURNING id", string(text)).Scan(&id)
	return id, err
}

// labellingOf is the held-out images as they were labelled when a build was made.
func (j journal) labellingOf(ctx context.Context, build string) (labels labelling, err error) {
	err = j.readJSON(ctx, &labels, "SELECT labels FROM labellings JOIN training_log ON labelling = labellings.id WHERE uuid = ?", build)
	return labels, err
}

// forgetAllBut notes that only these builds have a file, and drops what only the others needed.
func (j journal) forgetAllBut(ctx context.Context, kept []string) error {
	list, _ := json.Marshal(append([]string{}, kept...)) // Strings always encode.
	_, err := j.ExecContext(ctx, "UPDATE training_log SET file = NULL WHERE file IS NOT NULL AND uuid NOT IN (SELECT value FROM json_each(?))", string(list))
	if err == nil {
		_, err = j.ExecContext(ctx, "DELETE FROM labellings WHERE id NOT IN (SELECT labelling FROM training_log WHERE file IS NOT NULL)")
	}
	return err
}

// The names of the facts.
const (
	imagesBuilt = "images built" // how many were stored when every kind was last built
	rulesInUse  = "rules"
	lastSaved   = "last saved" // the build whose zip was begun last, which a crash may have kept out of the log
)

func (j journal) setFact(ctx context.Context, name string, value any) error {
	text, err := json.Marshal(value)
	if err == nil {
		_, err = j.ExecContext(ctx, "REPLACE INTO facts VALUES (?, ?)", name, string(text))
	}
	return err
}

func (j journal) fact(ctx context.Context, name string, into any) error {
	return j.readJSON(ctx, into, "SELECT value FROM facts WHERE name = ?", name)
}

// readJSON leaves into alone if there is no such row.
func (j journal) readJSON(ctx context.Context, into any, statement string, key string) error {
	var text []byte
	if err := j.QueryRowContext(ctx, statement, key).Scan(&text); errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// describe gives an evaluation as the text of the log.
func describe(e *train.Evaluation, unscored []string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0) // Memory takes any write.
	_, _ = fmt.Fprintln(table, "CLASS\tIMAGES\tPRECISION\tRECALL\tF1\tMOST OFTEN TAKEN FOR")
	for i, class := range e.PerClass {
		if class.Images == 0 {
			continue
		}
		mistakes, commonest := slices.Clone(e.Confusion[i]), "-"
		mistakes[i] = 0
		if most := slices.Max(mistakes); most > 0 {
			commonest = fmt.Sprintf("%s (%d)", e.PerClass[slices.Index(mistakes, most)].Class, most)
		}
		_, _ = fmt.Fprintf(table, "%s\t%d\t%.4f\t%.4f\t%.4f\t%s\n", class.Class, class.Images, class.Precision, class.Recall, class.F1, commonest)
	}
	_ = table.Flush()
	if len(unscored) > 0 {
		return text.String() + fmt.Sprintf("No score for %s, which had no held-out image.\n", quote.Classes(unscored))
	}
	in := e.Intervals()
	return text.String() + fmt.Sprintf("Accuracy %.4f (95%% interval %.4f-%.4f), mean F1 %.4f (%.4f-%.4f), on %d held-out images.\n",
		e.Accuracy, in.Accuracy.Low, in.Accuracy.High, e.F1, in.F1.Low, in.F1.High, e.Images)
}
