package mcp

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/term"
)

// A tool is what a host is told of one.
type tool struct {
	name, description string
	effect            effect
	// returns holds a value of each struct type that its JSON may have.
	returns []any
	// aliases gives the argument that another name stands for, where a model is likely to guess one.
	aliases map[string]string
}

// An effect is the most that a tool does. Hosts decide by it whether to ask the user.
type effect int

const (
	reads effect = iota
	// spends uses quota or money and sends content to a vendor, but changes none of the user's files.
	spends
	// delegates does that, and may also replace files.
	delegates
	// alters changes something on this machine alone, and is safe to repeat.
	alters
)

func (e effect) hints() *sdk.ToolAnnotations {
	return &sdk.ToolAnnotations{
		ReadOnlyHint:    e == reads,
		IdempotentHint:  e == reads || e == alters,
		DestructiveHint: new(e == delegates || e == alters),
		OpenWorldHint:   new(e == spends || e == delegates),
	}
}

// A reply is a tool's result. It may come with an error, and then holds what was done before it.
type reply struct {
	// value is what the command prints under --json.
	value any
	// show prints it briefly. It may be nil.
	show func(term.Printer)
}

type handler[In any] func(context.Context, *call, In) (reply, error)

// located is arguments that embed a [place].
type located interface{ cwd() string }

func (p place) cwd() string { return p.Cwd }

// add offers a tool whose arguments are the fields of In.
func add[In located](s *server, t tool, handle handler[In]) {
	input, output := inputSchema(reflect.TypeFor[In]()), outputSchema(t.returns)
	described := &sdk.Tool{Name: t.name, Description: t.description, Annotations: t.effect.hints(), InputSchema: input, OutputSchema: output}
	s.sdk.AddTool(described, func(ctx context.Context, request *sdk.CallToolRequest) (result *sdk.CallToolResult, _ error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()
		// Few hosts start a server again, and other calls may be waiting for what is already paid for.
		defer func() {
			if fault := recover(); fault != nil {
				result = resultOf(reply{}, fmt.Errorf("route itself is at fault (%v): please report it", fault))
			}
		}()
		var in In
		if err := readArguments(request.Params.Arguments, input, t.aliases, &in); err != nil {
			return resultOf(reply{}, exit.With(exit.Usage, err)), nil
		}
		c, err := s.begin(request, in.cwd())
		if err != nil {
			return resultOf(reply{}, err), nil
		}
		return resultOf(handle(ctx, c, in)), nil
	})
}

func (s *server) begin(request *sdk.CallToolRequest, cwd string) (c *call, err error) {
	c = &call{request: request, dir: within(s.Dir, cwd)}
	if info, err := os.Stat(c.dir); cwd != "" && (err != nil || !info.IsDir()) {
		return nil, exit.Errorf(exit.Usage, "cwd is not a folder: %s", term.Line(c.dir, 400))
	}
	c.runner, err = s.Runner()
	return c, err
}

// resultOf is the one place where an error becomes a tool's. A want of consent is a question for
// the user, and no error.
func resultOf(r reply, err error) *sdk.CallToolResult {
	var text strings.Builder
	p, asks := term.Printer{Out: &text}, exit.Of(err) == exit.NeedsConsent
	switch {
	case asks:
		p.Printf("needs_consent. Ask the user first: %s\n", err)
	case err != nil:
		p.Printf("%s\n", err)
	}
	if r.show != nil {
		r.show(p)
	}
	if r.value == nil {
		r.value = exit.Describe(err)
	}
	return &sdk.CallToolResult{
		Content:           []sdk.Content{&sdk.TextContent{Text: strings.TrimSpace(text.String())}},
		StructuredContent: r.value,
		IsError:           err != nil && !asks,
	}
}

// printSome prints the start of a list, and counts the rest.
func printSome[T any](p term.Printer, items []T, rest string, line func(T) string) {
	const most = 40
	for _, item := range items[:min(len(items), most)] {
		p.Printf("%s\n", term.Line(line(item), 400))
	}
	if len(items) > most {
		p.Printf("and %d more: %s\n", len(items)-most, rest)
	}
}
