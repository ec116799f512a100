package adapter

import (
	"fmt"
	"net/http"
	"time"
)

// MaxListBytes bounds a provider's list of models. OpenRouter's is under 1 MiB.
const MaxListBytes = 32 << 20

// ListRefused explains an HTTP status in reply to a request for the list of models. It leaves out
// the body, where vendors repeat the key.
func (p Provider) ListRefused(status int) error {
	hint := ""
	switch {
	case (status == http.StatusUnauthorized || status == http.StatusForbidden) && p.KeyEnv != "":
		hint = ": check the key in " + p.KeyEnv
	case status == http.StatusUnauthorized:
		hint = ": name the key's variable in providers." + p.Name + ".key_env"
	case status == http.StatusNotFound || status/100 == 3:
		hint = ": check providers." + p.Name + ".base_url"
	}
	return fmt.Errorf("%s/models answered HTTP %d%s", p.BaseURL, status, hint)
}

// NotAList explains a reply that holds no list of models.
func (p Provider) NotAList() error {
	return fmt.Errorf("%s/models did not answer with a list of models", p.BaseURL)
}

// ListedAt returns a list's Unix time, or nil where it is absent or too large to be in seconds.
func ListedAt(seconds int64) *time.Time {
	if seconds <= 0 || seconds >= 1e10 {
		return nil
	}
	return new(time.Unix(seconds, 0).UTC())
}
