package mcp

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/route/route/internal/adapter"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/media"
	"github.com/route/route/internal/setup"
	"github.com/route/route/internal/show"
	"github.com/route/route/internal/term"
	"github.com/route/route/internal/textfile"
)

func (s *server) addMediaTools() {
	const billed = " It is billed: over the user's threshold it spends nothing, and returns needs_consent with the estimate."
	add(s, tool{
		name: "image", effect: delegates, returns: []any{media.MakeResult{}}, aliases: map[string]string{"n": "count"},
		description: "Make or edit a picture, write it to a file and return the path." + billed,
	}, withApp(image))
	add(s, tool{
		name: "speech", effect: delegates, returns: []any{media.MakeResult{}}, aliases: map[string]string{"n": "count", "prompt": "text"},
		description: "Read a text of any length aloud into one MP3 or WAV file, and return the path." + billed,
	}, withApp(speech))
	add(s, tool{
		name: "ask", effect: spends, returns: []any{media.AskResult{}},
		aliases:     map[string]string{"question": "prompt", "file": "files", "image": "images", "exclude_families": "exclude_family"},
		description: "Get a second opinion in one call. The model sees only what you send. Exclude your own family." + billed,
	}, withApp(ask))
	add(s, tool{
		name: "decide", effect: delegates, returns: []any{media.DecideResult{}},
		description: "Answer the same question about many items, with probabilities: yes or no, a choice, or a score." + billed,
	}, withApp(decide))
}

type consent struct {
	Yes bool `json:"yes,omitempty" jsonschema:"The user has agreed to the cost that needs_consent gave"`
}

// paid is the arguments of every direct call.
type paid struct {
	Model  string `json:"model,omitempty" jsonschema:"An id from models. Default: picked from the live list"`
	Public bool   `json:"public,omitempty" jsonschema:"The content is public, so free models and hosts that train may see it"`
	DryRun bool   `json:"dry_run,omitempty" jsonschema:"Only give the estimate"`
	consent
	place
}

// A payment follows one direct call.
type payment struct {
	terms   media.Terms
	notices []string
}

func (c *call) pay(ctx context.Context, in paid) *payment {
	p := &payment{terms: media.Terms{Yes: in.Yes, DryRun: in.DryRun, Public: in.Public}}
	p.terms.Hooks.Notice = func(text string) { p.notices = append(p.notices, text) }
	if token := c.request.Params.GetProgressToken(); token != nil {
		// Some hosts end a call that stays silent. One that has gone away is noticed through ctx.
		p.terms.Hooks.Progress = func(done, total int) {
			_ = c.request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(done), Total: float64(total)})
		}
	}
	return p
}

// reply shows what was delivered and its cost or, where nothing was to be sent, the estimate.
func (pay *payment) reply(result any, outcome *media.Outcome, delivered func(term.Printer)) reply {
	return reply{result, func(p term.Printer) {
		if outcome.NeedsConsent && outcome.Cost == (media.Cost{}) || outcome.DryRun && outcome.Error == "" {
			show.Estimate(p, outcome.Estimate)
		} else {
			delivered(p)
		}
		printSome(p, pay.notices, "left out", func(text string) string { return text })
		show.Spent(p, outcome)
	}}
}

// file is the arguments that say what to write.
type file struct {
	Output string `json:"output" jsonschema:"The file to write, inside cwd or by an absolute path. Its extension gives the format"`
	Count  int    `json:"count,omitempty" jsonschema:"Make this many, numbered"`
	Seed   *int64 `json:"seed,omitempty"`
	Force  bool   `json:"force,omitempty" jsonschema:"Replace a file that exists"`
}

func (c *call) makeAsset(ctx context.Context, app *setup.App, asset media.Asset, f file, in paid) (reply, error) {
	pay := c.pay(ctx, in)
	asset.Output, asset.Count, asset.Seed, asset.Model = f.Output, f.Count, f.Seed, in.Model
	request := media.MakeRequest{Assets: []media.Asset{asset}, Dir: c.dir, Force: f.Force, Terms: pay.terms}
	if filepath.IsAbs(f.Output) {
		request.OutputDir = filepath.Dir(f.Output)
	}
	result, err := app.Media().Make(ctx, request)
	if result == nil {
		return reply{}, err
	}
	return pay.reply(result, &result.Outcome, func(p term.Printer) {
		printSome(p, result.Files, "they are numbered on", func(f *media.File) string {
			status := cmp.Or(map[media.FileStatus]string{media.Planned: "not made"}[f.Status], string(f.Status))
			return strings.TrimSuffix(status+" "+f.Path+": "+cmp.Or(f.Error, f.Note), ": ")
		})
	}), err
}

type imageArguments struct {
	Prompt string `json:"prompt" jsonschema:"What the picture shows, or how to change it"`
	file
	From        []string `json:"from,omitempty" jsonschema:"The paths of pictures to edit"`
	Size        string   `json:"size,omitempty" jsonschema:"Such as 1024x768 or 2K"`
	Aspect      string   `json:"aspect,omitempty" jsonschema:"Such as 16:9"`
	Quality     string   `json:"quality,omitempty" jsonschema:"low, medium or high"`
	Transparent bool     `json:"transparent,omitempty"`
	paid
}

func image(ctx context.Context, c *call, app *setup.App, in imageArguments) (reply, error) {
	parameters := adapter.Parameters{From: in.From, Size: in.Size, Aspect: in.Aspect, Quality: in.Quality, Transparent: in.Transparent}
	return c.makeAsset(ctx, app, media.Asset{Kind: adapter.Image, Prompt: in.Prompt, Parameters: parameters}, in.file, in.paid)
}

type speechArguments struct {
	Text string `json:"text,omitempty" jsonschema:"What to say"`
	File string `json:"file,omitempty" jsonschema:"The path of a file that holds it, in place of text"`
	file
	Voice    string  `json:"voice,omitempty" jsonschema:"A name or an id"`
	Speed    float64 `json:"speed,omitempty"`
	Language string  `json:"language,omitempty" jsonschema:"A code such as de"`
	paid
}

func speech(ctx context.Context, c *call, app *setup.App, in speechArguments) (_ reply, err error) {
	if (in.Text == "") == (in.File == "") {
		return reply{}, exit.Errorf(exit.Usage, "give one of text and file")
	}
	if in.File != "" {
		if in.Text, err = textfile.Read(within(c.dir, in.File), media.MaxSpeechBytes); err != nil {
			return reply{}, err
		}
	}
	parameters := adapter.Parameters{Voice: in.Voice, Speed: in.Speed, Language: in.Language}
	return c.makeAsset(ctx, app, media.Asset{Kind: adapter.Speech, Prompt: in.Text, Parameters: parameters}, in.file, in.paid)
}

type askArguments struct {
	Prompt        string   `json:"prompt" jsonschema:"The question"`
	Files         []string `json:"files,omitempty" jsonschema:"The paths of text files to send along"`
	Images        []string `json:"images,omitempty"`
	Audio         []string `json:"audio,omitempty"`
	ExcludeFamily []string `json:"exclude_family,omitempty"`
	Panel         int      `json:"panel,omitempty" jsonschema:"Ask this many families side by side"`
	System        string   `json:"system,omitempty"`
	MaxTokens     int      `json:"max_tokens,omitempty"`
	paid
}

func ask(ctx context.Context, c *call, app *setup.App, in askArguments) (reply, error) {
	pay := c.pay(ctx, in.paid)
	result, err := app.Media().Ask(ctx, media.AskRequest{
		Prompt: in.Prompt, System: in.System, Files: in.Files, Images: in.Images, Audio: in.Audio, Dir: c.dir,
		Model: in.Model, ExcludeFamilies: in.ExcludeFamily, Panel: in.Panel, MaxTokens: in.MaxTokens, Terms: pay.terms,
	})
	if result == nil {
		return reply{}, err
	}
	return pay.reply(result, &result.Outcome, func(p term.Printer) {
		for _, answer := range result.Answers {
			p.Printf("## %s (%s)\n%s\n", answer.Model, answer.Family, strings.TrimSpace(answer.Text+"\n"+answer.Error))
			if answer.Truncated {
				p.Printf("The answer was cut off at its limit of tokens.\n")
			}
		}
	}), err
}
