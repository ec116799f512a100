package configure

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/route/route/family"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/textfile"
)

// HarnessFile is the name under which a project keeps the settings of the older harness scripts.
const HarnessFile = "harness.json"

// A harness is the part of a harness.json that route has settings for.
type harness struct {
	Models                map[string]harnessModel
	Implementer, Reviewer harnessRole
	Providers             map[string]struct{ BaseURL, APIKeyEnv string }

	path string
	// ignored are the keys that route has no setting for.
	ignored []string
}

type harnessModel struct{ ID, Family, Variant string }

type harnessRole struct {
	// Chain holds keys of Models.
	Chain []string
	// ClaudeFallback is the Claude Code model that comes after the chain, or empty.
	ClaudeFallback string
}

func readHarness(path string) (*harness, error) {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	h := &harness{path: path}
	var keys map[string]json.RawMessage
	data, err := hujson.Standardize([]byte(text))
	if err == nil {
		err = json.Unmarshal(data, &keys)
	}
	if err == nil {
		err = json.Unmarshal(data, h)
	}
	if err != nil {
		return nil, exit.Errorf(exit.Usage, "%s is not a valid %s, so nothing was written: %w", path, HarnessFile, err)
	}
	h.ignored = unknownKeys("", keys, "models", "implementer", "reviewer", "providers")
	for _, role := range []string{"implementer", "reviewer"} {
		var inner map[string]json.RawMessage
		_ = json.Unmarshal(keys[role], &inner) // A role that is there was decoded above.
		h.ignored = append(h.ignored, unknownKeys(role+".", inner, "chain", "claudefallback")...)
	}
	return h, nil
}

func unknownKeys(prefix string, keys map[string]json.RawMessage, known ...string) (unknown []string) {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !slices.Contains(known, strings.ToLower(key)) {
			unknown = append(unknown, prefix+key)
		}
	}
	return unknown
}

// chain returns a role's chain as model ids.
func (h *harness) chain(name string, role harnessRole) ([]string, error) {
	var ids []string
	for _, alias := range role.Chain {
		id := h.Models[alias].ID
		if !strings.Contains(id, "/") {
			return nil, exit.Errorf(exit.Usage, "%s: %s.chain names %q, but models.%s.id is not a provider/model id; nothing was written", h.path, name, alias, alias)
		}
		ids = append(ids, id)
	}
	if role.ClaudeFallback != "" && len(ids) > 0 {
		ids = append(ids, "claude/"+role.ClaudeFallback)
	}
	return ids, nil
}

// rule returns the settings of a model that its id does not already show, as lines of TOML.
func (m harnessModel) rule() (lines []string) {
	if m.Variant != "" {
		lines = append(lines, "variant = "+quote(m.Variant))
	}
	if m.Family != "" && family.Of(m.ID).Family == family.Unknown {
		lines = append(lines, "family = "+quote(family.Canonical(m.Family)))
	}
	return lines
}
