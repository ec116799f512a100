package run

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/route/route/internal/atomicfile"
)

const mask = "[secret]"

// A redactor masks the keys that route knows of. The zero value knows none.
type redactor struct {
	// secrets are longest first, as one may start another.
	secrets []string
}

func (r redactor) text(text string) string {
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, mask)
	}
	return text
}

// file masks the keys in a file of any size, and reports whether it held one.
func (r redactor) file(path string) (found bool, err error) {
	if len(r.secrets) == 0 {
		return false, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if found, err = r.copy(io.Discard, file); err != nil || !found {
		return found, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return true, err
	}
	masked, w := io.Pipe()
	defer masked.Close()
	go func() {
		_, err := r.copy(w, file)
		w.CloseWithError(err)
	}()
	return true, atomicfile.Copy(path, masked, 0o600)
}

func (r redactor) copy(w io.Writer, from io.Reader) (found bool, err error) {
	const chunk = 64 << 10
	overlap := len(r.secrets[0])
	in := bufio.NewReaderSize(from, chunk+overlap)
	for {
		window, err := in.Peek(chunk + overlap)
		if err != nil && !errors.Is(err, io.EOF) {
			return found, err
		}
		if len(window) == 0 {
			return found, nil
		}
		// A key that starts within the chunk ends within the window.
		plain, hidden := min(len(window), chunk), 0
		for _, secret := range r.secrets {
			if at := bytes.Index(window, []byte(secret)); at >= 0 && at < plain {
				plain, hidden = at, len(secret)
			}
		}
		if _, err = w.Write(window[:plain]); err == nil && hidden > 0 {
			found = true
			_, err = io.WriteString(w, mask)
		}
		if err != nil {
			return found, err
		}
		_, _ = in.Discard(plain + hidden) // That much has been peeked at.
	}
}
