package learn

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // The driver.
)

// openDatabase opens a SQLite file, and brings it up to date. Its version is the number of the
// schema's steps that it has been through, so a step is never changed, and a new one goes last.
// A database that lacks the named table is someone else's, and is refused.
func openDatabase(ctx context.Context, path, table string, schema ...string) (*sql.DB, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	const settings = "_pragma=busy_timeout(30000)&_txlock=immediate&_pragma=temp_store(memory)" // A container may have no temporary folder.
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: settings}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	err = transact(ctx, db, func(tx *sql.Tx) error {
		var version int
		var foreign bool
		if err := tx.QueryRowContext(ctx, `SELECT user_version, EXISTS (SELECT 1 FROM sqlite_schema) AND NOT
			(user_version > 0 AND EXISTS (SELECT 1 FROM sqlite_schema WHERE name = ?)) FROM pragma_user_version`, table).Scan(&version, &foreign); err != nil {
			return err
		}
		if foreign {
			return errors.New("it is not a database that cnn learn has made; move it away, or use another folder")
		}
		if version == len(schema) {
			return nil
		}
		if version < 0 || version > len(schema) {
			return fmt.Errorf("its schema is version %d, and this release knows up to %d; install a newer cnn", version, len(schema))
		}
		_, err := tx.ExecContext(ctx, fmt.Sprintf("%s; PRAGMA user_version = %d", strings.Join(schema[version:], ";"), len(schema)))
		return err
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	return db, nil
}

func transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// executeEach runs a statement once for each row of arguments, all in one transaction.
func executeEach(ctx context.Context, db *sql.DB, statement string, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	return transact(ctx, db, func(tx *sql.Tx) error {
		prepared, err := tx.PrepareContext(ctx, statement)
		if err != nil {
			return err
		}
		defer func() { _ = prepared.Close() }()
		for _, row := range rows {
			if _, err := prepared.ExecContext(ctx, row...); err != nil {
				return err
			}
		}
		return nil
	})
}

// query calls scan on each row of a statement's result.
func query(ctx context.Context, db *sql.DB, scan func(*sql.Rows) error, statement string) error {
	rows, err := db.QueryContext(ctx, statement)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
