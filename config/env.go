package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/knadh/koanf/providers/env/v2"
)

const envPrefix = "ROUTE_"

// overrides returns a layer for each ROUTE_* variable that names a key, then one for the store flag.
func (c *Config) overrides(store string) ([]table, error) {
	variables, err := env.Provider("", env.Opt{Prefix: envPrefix, EnvironFunc: func() []string { return c.Env }}).Read()
	if err != nil {
		return nil, err
	}
	var layers []table
	add := func(source string, path []string, value any) {
		if path == nil || value == "" || err != nil {
			return
		}
		for _, name := range slices.Backward(path) {
			value = table{name: value}
		}
		var layer table
		layer, err = reader{c, source, ""}.table("", value, reflect.TypeFor[Config]())
		layers = append(layers, layer)
		c.overridden[strings.Join(path, ".")] = source
	}
	c.overridden = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		add(name, keyPath(strings.ToLower(name[len(envPrefix):]), reflect.TypeFor[Config]()), variables[name])
	}
	add("--store", []string{"store"}, store)
	return layers, err
}

// keyPath splits a variable's name, such as "pools_opencode_go_poll", into the path of a key below
// t. It returns nil for a name that is no key.
func keyPath(name string, t reflect.Type) []string {
	switch t.Kind() {
	case reflect.Struct:
		for key, field := range fields(t) {
			if kind := field.Kind(); name == key && kind != reflect.Struct && kind != reflect.Map && !isTables(field) {
				return []string{key}
			}
			if rest, found := strings.CutPrefix(name, key+"_"); found {
				if path := keyPath(rest, field); path != nil {
					return append([]string{key}, path...)
				}
			}
		}
	case reflect.Map:
		for key, field := range fields(t.Elem()) {
			if entry, found := strings.CutSuffix(name, "_"+key); found && !isTables(field) {
				return []string{entry, key}
			}
		}
	}
	return nil
}
