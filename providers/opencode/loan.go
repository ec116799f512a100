package opencode

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// loanFile is in a session's folder for as long as its database may hold an access token. The lender
// keeps it locked, so one that is not locked was left by a process that was killed.
const loanFile = "token-lent"

// beginLoan comes before a token is lent.
func (f folder) beginLoan() (*flock.Flock, error) {
	loan := flock.New(filepath.Join(string(f), loanFile))
	for {
		if err := loan.Lock(); err != nil {
			return nil, err
		}
		if exists(loan.Path()) {
			return loan, nil
		}
		// Another process took the new file for an abandoned one, and removed it.
		if err := loan.Unlock(); err != nil {
			return nil, err
		}
	}
}

// endLoan overwrites the tokens in the database. If it fails, the loan counts as abandoned.
func (f folder) endLoan(loan *flock.Flock) error {
	defer loan.Close()
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: f.database(), RawQuery: "mode=rw&_pragma=secure_delete(1)"}).String())
	if err != nil {
		return err
	}
	_, err = db.Exec(`DELETE FROM credential; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`)
	if err = errors.Join(err, db.Close()); err != nil {
		return fmt.Errorf("remove the access token from %s: %w", f.database(), err)
	}
	return os.Remove(loan.Path())
}

// endAbandonedLoans ends every loan whose lender has gone.
func endAbandonedLoans(root string) (err error) {
	found, _ := fs.Glob(os.DirFS(root), "*/"+loanFile) // The pattern is sound.
	for _, name := range found {
		// Without O_CREATE, a loan that has just ended is not begun again.
		loan := flock.New(filepath.Join(root, name), flock.SetFlag(os.O_RDONLY))
		if abandoned, _ := loan.TryLock(); abandoned {
			err = errors.Join(err, folder(filepath.Dir(loan.Path())).endLoan(loan))
		}
	}
	return err
}
