package media

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/atomicfile"
	"github.com/route/route/quota"
)

// shelfLife is how long parts wait for their command to be run again.
const shelfLife = 30 * 24 * time.Hour

// A shelf is the folder that keeps what was paid for until its file is written. The same request
// for the same file finds the same shelf, even after its text was edited.
type shelf string

// A pin holds a narration to the model, voice and cuts that it began with.
type pin struct {
	Version  int           `json:"version"`
	Model    string        `json:"model"`
	Voice    adapter.Voice `json:"voice"`
	MaxChars int           `json:"max_chars"`
}

// A part is one paid request of a target.
type part struct {
	text string
	// name tells it from any other text, in any other place.
	name     string
	expected Cost
	// receipt is nil until the part is on the shelf.
	receipt *receipt
}

type receipt struct {
	Cost      Cost   `json:"cost"`
	MediaType string `json:"media_type,omitempty"`
	// Format is that of the bytes.
	Format string `json:"format"`
}

func (s *Service) shelves() string { return filepath.Join(s.StateDir, "parts") }

func (s *Service) shelfFor(t *target) shelf {
	request, _ := json.Marshal([]any{t.path, t.Kind, t.Model, t.Parameters}) // Its numbers have been checked.
	return shelf(filepath.Join(s.shelves(), hashOf(request)[:32]))
}

// clearOldShelves is best effort: what stays is only in the way of disk space.
func (s *Service) clearOldShelves() {
	entries, _ := os.ReadDir(s.shelves())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && s.Now().Sub(info.ModTime()) > shelfLife {
			_ = os.RemoveAll(filepath.Join(s.shelves(), entry.Name()))
		}
	}
}

func (s shelf) path(name string) string { return filepath.Join(string(s), name) }

func (s shelf) read(name string, into any) bool {
	data, err := os.ReadFile(s.path(name))
	return err == nil && json.Unmarshal(data, into) == nil
}

// pinned returns the pin of a shelf that holds a part, or nil.
func (s shelf) pinned() (*pin, error) {
	var p pin
	found := s.read("pin.json", &p)
	if p.Version > formatVersion {
		return nil, fmt.Errorf("the parts in %s were %w: upgrade route", s, quota.ErrNewerFormat)
	}
	if !found {
		return nil, nil
	}
	return &p, nil
}

// lock keeps a second command from paying for the same file at the same time.
func (s shelf) lock() (io.Closer, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(s.path("lock"), flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = errors.New("another command is making it now: wait for that one")
	}
	return lock, err
}

// find fills in the receipt of a part that is on the shelf.
func (s shelf) find(p *part) {
	if r := new(receipt); s.read(p.name+".json", r) && exists(s.path(p.name)) {
		p.receipt = r
	}
}

// keep marks a part, whose bytes are in place, as whole and paid for.
func (s shelf) keep(p *part, r receipt, to pin) error {
	if !exists(s.path("pin.json")) {
		if err := atomicfile.WriteJSON(s.path("pin.json"), to, 0o600); err != nil {
			return err
		}
	}
	if err := atomicfile.WriteJSON(s.path(p.name+".json"), r, 0o600); err != nil {
		return err
	}
	p.receipt = &r
	return nil
}

func (s shelf) clear() error { return os.RemoveAll(string(s)) }
