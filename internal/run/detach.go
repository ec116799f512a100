package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"

	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/proc"
	"github.com/route/route/internal/run/folder"
)

// Started is a run that has begun in a process of its own. It encodes as its record, and its plan.
type Started struct {
	folder.Record
	Plan *Plan `json:"plan"`
}

// A reply is all that a supervisor tells the process that detached it.
type reply struct {
	Started *Started  `json:"started"`
	Error   string    `json:"error"`
	Code    exit.Code `json:"code"`
}

// Detach begins a job in a supervisor that outlives the caller, and returns as soon as the tree is
// snapshotted. Its errors are those of [Runner.Begin], with their exit codes. If ctx ends first, no job is left.
func (r *Runner) Detach(ctx context.Context, options Options) (*Started, error) {
	theirIn, ask, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer ask.Close()
	defer theirIn.Close()
	answer, theirOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	cmd := exec.Command(r.Supervisor[0], r.Supervisor[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout = r.Env, theirIn, theirOut
	_, err = proc.Detach(cmd)
	if err = errors.Join(err, theirIn.Close(), theirOut.Close()); err != nil {
		return nil, fmt.Errorf("start a supervisor: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = errors.Join(ask.Close(), answer.Close()) })()

	var got reply
	if err = json.NewEncoder(ask).Encode(options); err == nil {
		err = json.NewDecoder(answer).Decode(&got)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("the supervisor ended before the job began (%w): run it without --detach to see why", err)
	case got.Started == nil:
		return nil, exit.Errorf(got.Code, "%s", got.Error)
	}
	return got.Started, nil
}

// Supervise is the other end of [Runner.Detach]: it reads the options, replies, and runs the job.
func (r *Runner) Supervise(ctx context.Context, in io.Reader, out io.Writer) error {
	var options Options
	if err := json.NewDecoder(in).Decode(&options); err != nil {
		return exit.Errorf(exit.Usage, "read the job's options: %w", err)
	}
	j, err := r.Begin(ctx, options)
	if err != nil {
		return json.NewEncoder(out).Encode(reply{Error: err.Error(), Code: exit.Of(err)})
	}
	if err := json.NewEncoder(out).Encode(reply{Started: &Started{j.Record(), j.plan}}); err != nil {
		// Nobody knows of the job, so nobody would stop it.
		_ = j.run.AskToStop()
	}
	// With no terminal, a panic would leave no trace.
	if log, err := os.OpenFile(j.run.Path(folder.LogFile), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_ = errors.Join(debug.SetCrashOutput(log, debug.CrashOptions{}), log.Close())
	}
	_, err = j.Run(ctx)
	return err
}
