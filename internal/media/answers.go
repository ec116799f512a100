package media

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/quota"
)

// An answerLog keeps what one model answered to one set of questions. Each answer is appended as
// it comes, in one write, so any number of commands may share the file and a crash loses none.
type answerLog string

// A logged answer is one line of the file. It holds no content, only its hash.
type logged struct {
	Version int                       `json:"version"`
	State   []byte                    `json:"state"`
	Answers map[string]adapter.Answer `json:"answers"`
}

func (s *Service) answerLog(model string, questions Questions) (answerLog, error) {
	asked, err := json.Marshal([]any{model, questions})
	return answerLog(filepath.Join(s.StateDir, "decisions", hashOf(asked)[:32]+".jsonl")), err
}

// read visits the answers. A line that is torn or damaged is passed over, and so asked again.
func (l answerLog) read(visit func(digest, map[string]adapter.Answer)) error {
	file, err := os.Open(string(l))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		var entry logged
		whole := json.Unmarshal(line, &entry) == nil && len(entry.State) == len(digest{})
		switch {
		case entry.Version > formatVersion:
			return fmt.Errorf("%s was %w: upgrade route", l, quota.ErrNewerFormat)
		case whole:
			visit(digest(entry.State), entry.Answers)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (l answerLog) open() (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(string(l)), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(string(l), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	// This ends a torn line, and shows before anything is paid that the disk takes a write.
	if _, err := file.WriteString("\n"); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func appendAnswers(file *os.File, state digest, answers map[string]adapter.Answer) error {
	return json.NewEncoder(file).Encode(logged{formatVersion, state[:], answers})
}
