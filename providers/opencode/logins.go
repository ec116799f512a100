package opencode

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite" // opencode 2 keeps its logins in SQLite.

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/textfile"
)

const (
	maxAuthFileBytes = 1 << 20
	loginCommand     = "opencode auth login"
)

// A login is one stored credential, in the shape of either version. It has no field for a refresh
// token, so none is ever held.
type login struct {
	Type      string
	Key       adapter.Secret
	Access    adapter.Secret
	Expires   float64 // epoch milliseconds, or zero
	AccountID string
	// MethodID and Metadata tell opencode 2 how to use a token.
	MethodID string
	Metadata struct {
		AccountID     string   `json:"accountID,omitempty"`
		OrgID         string   `json:"orgID,omitempty"`
		Server        string   `json:"server,omitempty"`
		EnterpriseURL string   `json:"enterpriseUrl,omitempty"`
		ClientID      string   `json:"clientID,omitempty"`
		Scopes        []string `json:"scopes,omitempty"`
	}
	saved time.Time
}

// Logins returns the user's stored opencode logins by provider id, from auth.json and from
// opencode.db. Where both have one, the later saved wins. It starts no process and writes nothing.
// The error names a store that exists but cannot be read; the other's logins still come back.
func Logins(getenv func(string) string) (map[string]adapter.Credential, error) {
	logins, err := storedLogins(getenv)
	credentials := map[string]adapter.Credential{}
	for id, l := range logins {
		credentials[id] = l.credential(id)
	}
	return credentials, err
}

// Usable returns nil if a job on opencode can be given the credential at now. Otherwise its error
// names the fix, and is the one with which a turn would be refused.
func Usable(credential adapter.Credential, now time.Time) error {
	if credential.OAuth && !credential.Expires.IsZero() && !now.Before(credential.Expires) {
		return fmt.Errorf("the %s login has expired, and route never renews another tool's login: use it once in its own tool, or run `%s`",
			credential.Opencode, loginCommand)
	}
	return nil
}

func (l login) credential(id string) adapter.Credential {
	credential := adapter.Credential{
		Secret:    cmp.Or(l.Access, l.Key),
		OAuth:     l.Type == "oauth",
		AccountID: cmp.Or(l.AccountID, l.Metadata.AccountID, l.Metadata.OrgID),
		Opencode:  id,
		Source:    "opencode's login",
	}
	if l.Expires > 0 {
		credential.Expires = time.UnixMilli(int64(l.Expires))
	}
	return credential
}

// loginSet holds the latest usable login of each provider.
type loginSet map[string]login

func (s loginSet) add(id string, value []byte, saved time.Time) {
	l := login{saved: saved}
	// A "wellknown" entry's key is the name of a variable, not a secret.
	if json.Unmarshal(value, &l) != nil || l.Type == "wellknown" || cmp.Or(l.Access, l.Key) == "" {
		return
	}
	if id = strings.TrimRight(id, "/"); !saved.Before(s[id].saved) {
		s[id] = l
	}
}

func dataDir(getenv func(string) string) string {
	return filepath.Join(cmp.Or(getenv("XDG_DATA_HOME"), filepath.Join(getenv("HOME"), ".local", "share")), "opencode")
}

func storedLogins(getenv func(string) string) (loginSet, error) {
	logins := loginSet{}
	data := dataDir(getenv)
	if !filepath.IsAbs(data) {
		return logins, nil
	}
	database := cmp.Or(getenv("OPENCODE_DB"), "opencode.db")
	if !filepath.IsAbs(database) {
		database = filepath.Join(data, database)
	}
	var fileErr error
	if content := getenv("OPENCODE_AUTH_CONTENT"); content != "" {
		fileErr = logins.addJSON("$OPENCODE_AUTH_CONTENT", content, time.Now())
	} else {
		fileErr = logins.addFile(filepath.Join(data, "auth.json"))
	}
	if err := logins.addDatabase(database); err != nil {
		return logins, errors.Join(fileErr, fmt.Errorf("read opencode's logins in %s: %w", database, err))
	}
	return logins, fileErr
}

func (s loginSet) addFile(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	text, err := textfile.Read(path, maxAuthFileBytes)
	if err != nil {
		return err
	}
	return s.addJSON(path, text, info.ModTime())
}

func (s loginSet) addJSON(name, text string, saved time.Time) error {
	var entries map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &entries) != nil {
		// The decoder's own message may quote a part of a key.
		return fmt.Errorf("%s is not a JSON object: run `%s`", name, loginCommand)
	}
	for id, value := range entries {
		s.add(id, value, saved)
	}
	return nil
}

func (s loginSet) addDatabase(path string) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	options := "mode=ro&_pragma=busy_timeout(1000)"
	if _, err := os.Stat(path + "-wal"); err != nil {
		// Nobody has it open, and even a reader would otherwise leave two files beside it.
		options += "&immutable=1"
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
	if err != nil {
		return err
	}
	defer db.Close()
	var hasLogins bool
	const probe = `SELECT count(*) FROM pragma_table_info('credential') WHERE name = 'integration_id'`
	if err := db.QueryRow(probe).Scan(&hasLogins); err != nil || !hasLogins {
		return err
	}
	// A login that was imported from auth.json is in use without being marked active.
	rows, err := db.Query(`SELECT integration_id, value, time_updated FROM (
		SELECT *, row_number() OVER (PARTITION BY integration_id ORDER BY active DESC, time_created DESC) AS place
		FROM credential WHERE integration_id IS NOT NULL) WHERE place = 1`)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var id, value string
		var saved int64
		if err := rows.Scan(&id, &value, &saved); err != nil {
			return err
		}
		s.add(id, []byte(value), time.UnixMilli(saved))
	}
	return rows.Err()
}
