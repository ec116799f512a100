package setup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/route/route/config"
	"github.com/route/route/internal/adapter"
)

// vendorDefaults are the vendors' own pools and model rules, in the order of the vendors.
type vendorDefaults struct {
	pools []*pool
	rules []config.Model
}

// readDefaults parses the defaults of every vendor that can be in use.
func (m *Machine) readDefaults() (defaults vendorDefaults, err error) {
	named := map[string]bool{}
	for _, settings := range m.Config.Pools {
		named[settings.Vendor] = true
	}
	for name, settings := range m.Config.Providers {
		named[cmp.Or(settings.Type, name)] = true
	}
	for _, vendor := range m.vendors {
		if vendor.Defaults == "" || !m.Config.Discover && !named[vendor.Name] {
			continue
		}
		parsed, err := config.Parse(vendor.Name, vendor.Defaults)
		if err != nil {
			return defaults, fmt.Errorf("built-in defaults of %w", err)
		}
		for _, name := range slices.Sorted(maps.Keys(parsed.Pools)) {
			logins := slices.DeleteFunc(slices.Clone(vendor.Logins), func(login adapter.Login) bool { return !slices.Contains(login.Pools, name) })
			defaults.pools = append(defaults.pools, &pool{Pool: parsed.Pools[name], name: name, vendor: vendor, logins: logins})
		}
		defaults.rules = append(defaults.rules, parsed.Models...)
	}
	return defaults, nil
}
