package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

// settingVariables are those, besides keys, that tell route and its agents where things are.
const settingVariables = `XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_DATA_HOME CODEX_HOME CLAUDE_CONFIG_DIR
ROUTE_CONFIG ROUTE_STORE ROUTE_DEPTH HTTPS_PROXY HTTP_PROXY NO_PROXY`

// A codexServer is the part of our entry that an install reads back.
type codexServer struct {
	Command string
	EnvVars []string `toml:"env_vars"`
}

// editCodexServers edits whole lines, since no TOML encoder keeps comments, and then checks that
// the file still says the same of everything else.
func (o Options) editCodexServers(doc *document) error {
	others, server, err := parseCodex(doc.text)
	if err != nil {
		return fmt.Errorf("mend its TOML first: %w", err)
	}
	switch {
	case o.Uninstall && (server == nil || !o.isRoute(server.Command)):
		return nil
	case o.Uninstall:
		doc.change(withoutOurTables(doc.text), "remove the MCP server")
	case server == nil:
		doc.change(o.withOurTable(doc.text), "add the MCP server, with its tools approved: "+o.command("mcp"))
	case !o.isRoute(server.Command):
		return errTaken("MCP server")
	default:
		doc.change(o.withOurTableUpdated(doc.text, server), "update the MCP server: "+o.command("mcp"))
	}
	still, server, err := parseCodex(doc.text)
	if err != nil || !reflect.DeepEqual(others, still) || o.Uninstall != (server == nil) || server != nil && server.Command != o.Binary {
		return errors.New("its mcp_servers are not written as one [mcp_servers.NAME] table each: rewrite them so, or use `codex mcp`")
	}
	return nil
}

// parseCodex returns a config without our server, and that server or nil.
func parseCodex(text string) (others map[string]any, server *codexServer, err error) {
	var typed struct {
		Servers struct{ Route *codexServer } `toml:"mcp_servers"`
	}
	others = map[string]any{}
	if err = toml.Unmarshal([]byte(text), &others); err == nil {
		err = toml.Unmarshal([]byte(text), &typed)
	}
	servers, _ := others["mcp_servers"].(map[string]any)
	if delete(servers, name); len(servers) == 0 {
		delete(others, "mcp_servers")
	}
	return others, typed.Servers.Route, err
}

// forwarded returns the names of the variables that Codex is to pass on, as it passes almost none
// by itself. They follow those that are named already.
func (o Options) forwarded(names []string) []string {
	wanted := slices.Concat(strings.Fields(settingVariables), o.KeyVariables)
	for _, pair := range o.Env {
		if variable, _, _ := strings.Cut(pair, "="); strings.HasPrefix(variable, "ROUTE_") || strings.HasPrefix(variable, "OPENCODE_") {
			wanted = append(wanted, variable)
		}
	}
	for _, variable := range wanted {
		if !slices.Contains(names, variable) {
			names = append(names, variable)
		}
	}
	return names
}

// assignment writes a string or a list of them, in which JSON is also TOML.
func assignment(key string, value any) string {
	data, _ := json.Marshal(value)
	return key + " = " + strings.ReplaceAll(string(data), `","`, `", "`) + "\n"
}

func (o Options) withOurTable(text string) string {
	if text != "" {
		text = strings.TrimSuffix(text, "\n") + "\n\n"
	}
	// With approvals off, Codex would refuse every tool that is not read-only.
	return text + "[mcp_servers." + name + "]\n" + assignment("command", o.Binary) + assignment("args", []string{"mcp"}) +
		assignment("default_tools_approval_mode", "approve") + assignment("env_vars", o.forwarded(nil))
}

// withOurTableUpdated keeps whatever the user has added to the entry.
func (o Options) withOurTableUpdated(text string, server *codexServer) string {
	lines := slices.Collect(strings.Lines(text))
	variables := o.forwarded(server.EnvVars)
	for i, table := range tablesOf(lines) {
		key, value, _ := strings.Cut(lines[i], "=")
		switch key = strings.TrimSpace(key); {
		case table != ourTable:
		case key == "command" && server.Command != o.Binary:
			lines[i] = assignment(key, o.Binary)
		case key == "env_vars" && strings.Contains(value, "]") && len(variables) > len(server.EnvVars):
			lines[i] = assignment(key, variables)
		}
	}
	return strings.Join(lines, "")
}

// withoutOurTables keeps comments, and takes out the empty line that an install put before a table.
func withoutOurTables(text string) string {
	lines := slices.Collect(strings.Lines(text))
	var kept []string
	for i, table := range tablesOf(lines) {
		if line := strings.TrimSpace(lines[i]); table == otherTable || line == "" || line[0] == '#' {
			kept = append(kept, lines[i])
		} else if len(kept) > 0 && kept[len(kept)-1] == "\n" {
			kept = kept[:len(kept)-1]
		}
	}
	return strings.Join(kept, "")
}

// A table is whose a line is.
type table int

const (
	otherTable table = iota
	ourTable
	ourSubtable
)

var ourHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*\[\s*["']?mcp_servers["']?\s*\.\s*["']?` + name + `["']?\s*([.\]])`)
})

// tablesOf returns the table of each line.
func tablesOf(lines []string) []table {
	tables, current := make([]table, len(lines)), otherTable
	for i, line := range lines {
		switch header := ourHeader().FindStringSubmatch(line); {
		case header != nil && header[1] == "]":
			current = ourTable
		case header != nil:
			current = ourSubtable
		case strings.HasPrefix(strings.TrimSpace(line), "["):
			current = otherTable
		}
		tables[i] = current
	}
	return tables
}
