package run

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"time"

	"github.com/route/route/internal/proc"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/run/report"
)

// Of a command's output, the last keptOutput bytes go into its log, and the last shownOutput into
// the result and to the reviewer.
const (
	keptOutput  = 1 << 20
	shownOutput = 8 << 10
)

// setUp runs the setup command in a new worktree. What it changes is not the worker's.
func (j *Job) setUp(ctx context.Context) error {
	if j.options.Setup == "" || len(j.run.Attempts) > 0 {
		return nil
	}
	j.say(folder.EventNote, "setting up: %s", j.options.Setup)
	result, err := j.shell(ctx, j.options.Setup, folder.SetupFile)
	if err != nil {
		return err
	}
	if !result.Passed {
		return fmt.Errorf("--setup failed with exit %d, before any model was called: %s (see %s)",
			result.ExitCode, lastLine(result.Output), j.run.Path(folder.SetupFile))
	}
	return j.snapshot.Absorb(ctx)
}

// verify runs the check, where there is one.
func (j *Job) verify(ctx context.Context) (err error) {
	if j.options.Verify == "" {
		return nil
	}
	j.enter(folder.Verifying)
	j.say(folder.EventVerify, "%s", j.options.Verify)
	if j.run.Verify, err = j.shell(ctx, j.options.Verify, folder.VerifyFile); err != nil {
		return err
	}
	if result := j.run.Verify; result.Passed {
		j.say(folder.EventVerify, "passed in %s", report.Duration(time.Duration(result.Seconds*float64(time.Second))))
	} else {
		j.say(folder.EventVerify, "FAILED with exit %d: %s", result.ExitCode, lastLine(result.Output))
	}
	return nil
}

// shell runs the user's command in the worker's folder, and ends all that it leaves running. The
// command gets no key, since the code that it runs is the worker's.
func (j *Job) shell(ctx context.Context, command, logFile string) (*folder.Verify, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	var output tailWriter
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Dir, cmd.Stdout, cmd.Stderr = j.run.WorkDir, &output, &output
	cmd.Env, _ = j.environment(ctx)
	started := time.Now()
	child, err := proc.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("run %q: %w", command, err)
	}
	var stopped bool
	j.attend(ctx, func() {
		select {
		case <-child.Done():
		case <-ctx.Done():
			stopped = true
			child.Stop(sweepGrace)
		}
	})
	j.sweep(ctx)
	text := j.hide.text(string(output.data))
	err = j.run.Write(logFile, tail(text, keptOutput))
	if stopped {
		j.run.Interrupt = cmp.Or(j.run.Interrupt, folder.Interrupted)
		return nil, context.Cause(ctx)
	}
	code := cmd.ProcessState.ExitCode()
	return &folder.Verify{
		Command: j.hide.text(command), Passed: code == 0, ExitCode: code, Output: tail(text, shownOutput), Seconds: time.Since(started).Seconds(),
	}, err
}

// A tailWriter keeps the end of what is written to it: enough more than keptOutput that a key
// which is cut in two falls outside what is kept.
type tailWriter struct{ data []byte }

func (w *tailWriter) Write(data []byte) (int, error) {
	const kept = keptOutput + 64<<10
	if w.data = append(w.data, data...); len(w.data) > 2*kept {
		w.data = w.data[:copy(w.data, w.data[len(w.data)-kept:])]
	}
	return len(data), nil
}
