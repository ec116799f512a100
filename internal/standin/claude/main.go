// Command claude stands in for Claude Code in tests. It follows the documented flags, stream and
// control protocol of `claude -p`, and asks a scripted vendor for its model's answers.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
)

// An object is JSON that is only ever written.
type object = map[string]any

// A program is one invocation.
type program struct {
	// URL and Models come from standin.json in the config folder.
	URL    string
	Models []string

	home                        string
	model, effort, resume, mode string
	tools, allowed, denied      []string
	sources                     []string
	safe                        bool
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run() error {
	p := &program{home: os.Getenv("CLAUDE_CONFIG_DIR")}
	if p.home == "" {
		p.home = filepath.Join(os.Getenv("HOME"), ".claude")
	}
	headless := pflag.BoolP("print", "p", false, "")
	verbose := pflag.Bool("verbose", false, "")
	version := pflag.Bool("version", false, "")
	input, output := pflag.String("input-format", "text", ""), pflag.String("output-format", "text", "")
	pflag.StringVar(&p.model, "model", "", "")
	pflag.StringVar(&p.effort, "effort", "", "")
	pflag.StringVar(&p.resume, "resume", "", "")
	pflag.StringVar(&p.mode, "permission-mode", "default", "")
	pflag.StringSliceVar(&p.tools, "tools", []string{"Bash", "Write", "Read", "Grep", "Glob"}, "")
	pflag.StringSliceVar(&p.allowed, "allowedTools", nil, "")
	pflag.StringSliceVar(&p.denied, "disallowedTools", nil, "")
	pflag.StringSliceVar(&p.sources, "setting-sources", []string{"user", "project", "local"}, "")
	pflag.BoolVar(&p.safe, "safe-mode", false, "")
	for _, name := range []string{"strict-mcp-config", "include-partial-messages", "no-session-persistence"} {
		pflag.Bool(name, false, "")
	}
	pflag.Parse()
	switch err := readJSON(filepath.Join(p.home, "standin.json"), p); {
	case *version:
		fmt.Println("2.1.240 (Claude Code)")
		return nil
	case err != nil:
		return err
	case os.Getenv("CLAUDECODE") != "":
		return errors.New("cannot be launched inside another Claude Code session")
	case !*headless || !*verbose || *output != "stream-json" || pflag.NArg() > 0:
		return errors.New("the stand-in knows only -p --verbose --output-format stream-json, with the prompt on stdin")
	case *input == "stream-json":
		return p.control()
	}
	prompt, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return p.turn(ctx, string(prompt))
}

// control answers control requests until stdin ends.
func (p *program) control() error {
	for requests := json.NewDecoder(os.Stdin); requests.More(); {
		var line struct {
			ID      string `json:"request_id"`
			Request struct{ Subtype string }
		}
		if err := requests.Decode(&line); err != nil {
			return err
		}
		response := object{"subtype": "success", "request_id": line.ID}
		switch line.Request.Subtype {
		case "initialize":
			models := []object{{"value": "default", "displayName": "Default (recommended)"}}
			for _, name := range p.Models {
				models = append(models, object{"value": name, "displayName": name, "supportedEffortLevels": []string{"low", "high"}})
			}
			response["response"] = object{"models": models, "account": object{"subscriptionType": "max"}}
		case "get_usage":
			limits := p.rateLimits()
			response["response"] = object{"subscription_type": "max", "rate_limits_available": limits != nil, "rate_limits": limits}
		default:
			response["subtype"], response["error"] = "error", "Unsupported control request subtype: "+line.Request.Subtype
		}
		send(object{"type": "control_response", "response": response})
	}
	return nil
}

// rateLimits returns the vendor's usage reply, or nil.
func (p *program) rateLimits() (limits json.RawMessage) {
	reply, err := http.Get(strings.TrimSuffix(p.URL, "/v1") + "/api/oauth/usage")
	if err != nil {
		return nil
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK || json.NewDecoder(reply.Body).Decode(&limits) != nil {
		return nil
	}
	return limits
}

func send(line object) { _ = json.NewEncoder(os.Stdout).Encode(line) }

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
