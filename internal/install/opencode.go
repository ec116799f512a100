package install

import (
	"os"
	"path/filepath"
)

// toolMillis is how long opencode 1 lets a call run. Its default is too short for a batch of images.
const toolMillis = 300_000

// opencodeConfigs returns the files to edit. opencode merges two, and the entry goes in the one with
// the last word.
func (o Options) opencodeConfigs(dir string) []target {
	plain, commented := filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc")
	if _, err := os.Stat(commented); err != nil {
		return []target{{plain, inJSON(o.editOpencodeServers)}}
	}
	out := o
	out.Uninstall = true
	return []target{{commented, inJSON(o.editOpencodeServers)}, {plain, inJSON(out.editOpencodeServers)}}
}

// editOpencodeServers writes opencode 1's form, which both versions read, unless the file has 2's.
func (o Options) editOpencodeServers(f *jsonFile) error {
	entry, path := object{"type": "local", "command": []string{o.Binary, "mcp"}}, []string{"mcp", name}
	if f.find(path...) == nil && f.find("mcp", "servers") != nil && f.str("mcp", "servers", "type") == "" {
		path = []string{"mcp", "servers", name}
	} else {
		entry["timeout"] = toolMillis
	}
	return o.editServer(f, entry, path, "command", "0")
}
