package setup

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/providers/opencode"
	"github.com/route/route/quota"
)

const opencodeType = "opencode"

// rereadLogins is how long opencode's logins are remembered, so that one start reads them once.
const rereadLogins = 2 * time.Second

// storedLogins are opencode's, by its provider ids.
type storedLogins struct {
	mu     sync.Mutex
	readAt time.Time
	byID   map[string]adapter.Credential
}

func (m *Machine) storedLogins() map[string]adapter.Credential {
	m.logins.mu.Lock()
	defer m.logins.mu.Unlock()
	if time.Since(m.logins.readAt) > rereadLogins {
		m.logins.byID, _ = opencode.Logins(m.Config.Getenv) // The survey names a store that cannot be read.
		m.logins.readAt = time.Now()
	}
	return m.logins.byID
}

// loginStamp changes when the user logs in or out, which changes what agents list.
func (m *Machine) loginStamp() string {
	logins := m.storedLogins()
	ids := slices.Sorted(maps.Keys(logins))
	for i, id := range ids {
		if logins[id].OAuth {
			ids[i] += ":oauth"
		}
	}
	return strings.Join(ids, " ")
}

// fits reports whether a credential is of the login's kind.
func fits(login adapter.Login, credential adapter.Credential) bool {
	return credential.Secret != "" && credential.OAuth == login.OAuth && (login.Accepts == nil || login.Accepts(string(credential.Secret)))
}

// fromVariable returns the credential in a variable, as one of the login's.
func (m *Machine) fromVariable(login adapter.Login, variable string) adapter.Credential {
	credential := adapter.Credential{Secret: m.key(variable), OAuth: login.OAuth, EnvVar: variable, Source: "$" + variable}
	if len(login.Opencode) > 0 {
		credential.Opencode = login.Opencode[0]
	}
	return credential
}

// credential looks a pool's credential up afresh. A variable that the config names is the only
// place looked in, as any other could hold another account's key. Otherwise a stored login comes
// before a variable, as it does for the agents.
func (m *Machine) credential(p *pool) (adapter.Credential, bool) {
	if p.KeyEnv != "" {
		var login adapter.Login
		if len(p.logins) > 0 {
			login = p.logins[0]
		}
		credential := m.fromVariable(login, p.KeyEnv)
		return credential, credential.Secret != ""
	}
	var found []adapter.Credential
	for _, login := range p.logins {
		for _, id := range login.Opencode {
			if credential := m.storedLogins()[id]; fits(login, credential) {
				found = append(found, credential)
			}
		}
		if credential, ok := m.storedBy(login); ok {
			found = append(found, credential)
		}
	}
	for _, login := range p.logins {
		for _, variable := range login.KeyEnv {
			if credential := m.fromVariable(login, variable); fits(login, credential) && !m.sentElsewhere(variable) {
				found = append(found, credential)
			}
		}
	}
	if len(found) == 0 {
		return adapter.Credential{}, false
	}
	return found[max(0, slices.IndexFunc(found, m.live))], true
}

func (m *Machine) live(credential adapter.Credential) bool {
	return credential.Expires.IsZero() || m.Now().Before(credential.Expires)
}

// sentElsewhere reports whether the config gives a variable's key to an endpoint of its own, such as
// a gateway's key that is kept in OPENAI_API_KEY. The variable's usual vendor must not get it.
func (m *Machine) sentElsewhere(variable string) bool {
	return slices.ContainsFunc(m.providers, func(p provider) bool {
		return p.KeyEnv == variable && p.Type == imitated && p.BaseURL != p.kind.BaseURL && p.Name != imitated
	})
}

// payer returns which of the rival pools pays for the models whose ids start with prefix: the one
// whose credential their agent would use. It returns nil if that credential is none of theirs, such
// as a per-token key that is stored under a plan's name.
func (m *Machine) payer(prefix string, rivals []*pool) *pool {
	first := func(test func(adapter.Login) bool) *pool {
		return firstPool(rivals, func(p *pool) bool { return slices.ContainsFunc(p.logins, test) })
	}
	byVariable := first(func(login adapter.Login) bool { return len(m.variablesOf(login)) > 0 })
	byName := firstPool(rivals, func(p *pool) bool { return p.named })
	if kind, _ := m.Type(prefix); kind.Command != "" && prefix != opencodeType {
		if m.providerOfType(prefix) == nil {
			return nil
		}
		return cmp.Or(first(func(login adapter.Login) bool { _, ok := m.storedBy(login); return ok }), byVariable, byName)
	}
	stored := m.storedLogins()
	for _, id := range slices.Sorted(maps.Keys(stored)) {
		if quota.Match(prefix, id) {
			return first(func(login adapter.Login) bool { return slices.Contains(login.Opencode, id) && fits(login, stored[id]) })
		}
	}
	if byVariable != nil || byName != nil {
		return cmp.Or(byVariable, byName)
	}
	if first(func(login adapter.Login) bool { return slices.ContainsFunc(login.KeyEnv, m.isSet) }) != nil {
		return nil
	}
	// The key is out of sight, in opencode's config. No job spends from a prepaid pool unasked.
	return cmp.Or(firstPool(rivals, (*pool).prepaid), rivals[0])
}

// storedBy returns the credential that the vendor's own tool keeps.
func (m *Machine) storedBy(login adapter.Login) (adapter.Credential, bool) {
	if login.Stored == nil {
		return adapter.Credential{}, false
	}
	return login.Stored(m.Config.Getenv)
}

func (m *Machine) isSet(variable string) bool { return m.key(variable) != "" }

// variablesOf returns the variables that hold a key of the login's kind.
func (m *Machine) variablesOf(login adapter.Login) []string {
	return slices.DeleteFunc(slices.Clone(login.KeyEnv), func(variable string) bool {
		return !fits(login, m.fromVariable(login, variable))
	})
}

// unstored returns the pools' credentials that opencode has a provider for, but no login of its own.
func (m *Machine) unstored() (credentials []adapter.Credential) {
	for _, p := range m.pools {
		credential := p.found
		_, stored := m.storedLogins()[credential.Opencode]
		taken := slices.ContainsFunc(credentials, func(c adapter.Credential) bool { return c.Opencode == credential.Opencode })
		if credential.Opencode != "" && !stored && !taken {
			credentials = append(credentials, credential)
		}
	}
	return credentials
}
