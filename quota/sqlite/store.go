package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	driver "modernc.org/sqlite"

	"github.com/route/route/quota"
)

type store struct {
	path string
	now  func() time.Time
	db   *sql.DB
	load *sql.Stmt
}

func (s *store) Close() error { return s.named(s.db.Close()) }

func (s *store) Load(ctx context.Context, have quota.Version) (snapshot quota.Snapshot, err error) {
	err = s.load.QueryRowContext(ctx, string(have)).Scan(&snapshot.Version, &snapshot.State)
	snapshot.Now = s.now()
	return snapshot, s.named(err)
}

func (s *store) Get(ctx context.Context, keys []string) (map[string][]byte, error) {
	list, err := json.Marshal(keys)
	if err != nil {
		return nil, err
	}
	values := map[string][]byte{}
	return values, s.records(ctx, func(record quota.Record) error {
		values[record.Key] = record.Value
		return nil
	}, `key IN (SELECT value FROM json_each(?)) AND +keep_until > ?`, string(list), s.now().UnixMilli())
}

func (s *store) Records(ctx context.Context, visit func(quota.Record) error) error {
	return s.records(ctx, visit, `keep_until > ?`, s.now().UnixMilli())
}

func (s *store) records(ctx context.Context, visit func(quota.Record) error, where string, args ...any) error {
	return s.each(ctx, `SELECT key, keep_until, value FROM records WHERE `+where, args, func(rows *sql.Rows) error {
		var record quota.Record
		var keepUntil int64
		if err := rows.Scan(&record.Key, &keepUntil, &record.Value); err != nil {
			return s.named(err)
		}
		record.KeepUntil = time.UnixMilli(keepUntil)
		return visit(record)
	})
}

func (s *store) History(ctx context.Context, since time.Time, visit func(quota.Event) error) error {
	return s.each(ctx, `SELECT at, value FROM history WHERE at >= ? ORDER BY at, id`, []any{since.UnixMilli()}, func(rows *sql.Rows) error {
		var event quota.Event
		var at int64
		if err := rows.Scan(&at, &event.Value); err != nil {
			return s.named(err)
		}
		event.At = time.UnixMilli(at)
		return visit(event)
	})
}

func (s *store) each(ctx context.Context, query string, args []any, row func(*sql.Rows) error) error {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return s.named(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); err != nil {
			return err
		}
	}
	return s.named(rows.Err())
}

func (s *store) Commit(ctx context.Context, change quota.Change) error {
	return s.named(s.transact(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, `UPDATE state SET version = ?, document = ? WHERE version = ?`,
			string(change.Next), change.State, string(change.Base))
		if err != nil {
			return err
		}
		if updated, err := result.RowsAffected(); err != nil || updated == 0 {
			return errors.Join(err, quota.ErrConflict)
		}
		if err := s.putRecords(ctx, tx, change.Records); err != nil {
			return err
		}
		return s.appendEvents(ctx, tx, change.Events)
	}))
}

func (s *store) putRecords(ctx context.Context, tx *sql.Tx, records []quota.Record) error {
	err := insertAll(ctx, tx, `INSERT OR REPLACE INTO records VALUES (?, ?, ?)`, records, func(r quota.Record) []any {
		return []any{r.Key, r.KeepUntil.UnixMilli(), r.Value}
	})
	if err == nil {
		_, err = tx.ExecContext(ctx, `DELETE FROM records WHERE keep_until <= ?`, s.now().UnixMilli())
	}
	return err
}

func (s *store) appendEvents(ctx context.Context, tx *sql.Tx, events []quota.Event) error {
	err := insertAll(ctx, tx, `INSERT INTO history (at, value) VALUES (?, ?)`, events, func(e quota.Event) []any {
		return []any{e.At.UnixMilli(), e.Value}
	})
	if err == nil {
		_, err = tx.ExecContext(ctx, `DELETE FROM history WHERE at < ? OR id <= (SELECT max(id) FROM history) - ?`,
			s.now().Add(-quota.HistoryAge).UnixMilli(), quota.HistoryEntries)
	}
	return err
}

func insertAll[T any](ctx context.Context, tx *sql.Tx, query string, items []T, columns func(T) []any) error {
	if len(items) == 0 {
		return nil
	}
	insert, err := tx.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	defer insert.Close()
	// The transaction already ends with the context; watching it for each row costs a goroutine.
	ctx = context.WithoutCancel(ctx)
	for _, item := range items {
		if _, err := insert.ExecContext(ctx, columns(item)...); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) transact(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // SQLite has already rolled back after the faults that make this fail.
		return err
	}
	return tx.Commit()
}

// SQLite's primary result codes.
const (
	codeBusy    = 5
	codeIO      = 10
	codeCorrupt = 11
	codeFull    = 13
	codeNotADB  = 26
)

func resultCode(err error) int {
	if e, ok := errors.AsType[*driver.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

// named adds the file's name to an error, and what to do about a damaged one.
func (s *store) named(err error) error {
	switch code := resultCode(err); {
	case err == nil:
		return nil
	case code == codeCorrupt || code == codeNotADB:
		return fmt.Errorf("the store %s is damaged, and was left untouched; move it away to start afresh: %w", s.path, err)
	case code == codeIO || code == codeFull:
		return fmt.Errorf("the store %s cannot be written, and is as it was; is the disk full? %w", s.path, err)
	default:
		return fmt.Errorf("store %s: %w", s.path, err)
	}
}
