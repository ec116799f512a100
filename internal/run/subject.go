package run

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/route/route/family"
	"github.com/route/route/internal/audit"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/patch"
	"github.com/route/route/internal/run/folder"
	"github.com/route/route/internal/workspace"
)

// lookAtRun fills in a review's options from the run that it is of.
func (j *Job) lookAtRun(options Options) (Options, error) {
	reviewed, err := j.runner.Runs().Find(options.Run)
	if err != nil {
		return options, err
	}
	if !Reviewable(reviewed) {
		return options, exit.Errorf(exit.Usage, "run %s has no finished patch to review: it is %s", reviewed.ID, reviewed.State)
	}
	earlier, err := readOptions(reviewed)
	options.Run, options.Dir, options.Task = reviewed.ID, earlier.Dir, cmp.Or(options.Task, earlier.Task)
	options.Public = options.Public || earlier.Public
	options.ExcludeFamilies = slices.Concat(earlier.ExcludeFamilies, options.ExcludeFamilies)
	options.ExcludePools = slices.Concat(earlier.ExcludePools, options.ExcludePools)
	options.ExcludeModels = slices.Concat(earlier.ExcludeModels, options.ExcludeModels)
	j.title, j.reviewed = "Review of "+reviewed.Title, reviewed
	for _, attempt := range reviewed.Attempts {
		j.authors = append(j.authors, lineagesOrUnknown(attempt.Lineages)...)
	}
	return options, err
}

// Reviewable reports whether a run has ended with a patch.
func Reviewable(run *folder.Run) bool {
	return run.Kind == folder.KindImplement && run.Phase == "" && len(run.Files) > 0
}

// readSubject reads the patch that a review is of, and who wrote it.
func (j *Job) readSubject(ctx context.Context) (err error) {
	for _, id := range j.options.Implementers {
		lineages := family.Of(id).Lineages
		if model, err := j.app.Broker.Model(ctx, id); err == nil {
			lineages = model.Lineages
		}
		if len(lineages) == 0 {
			return exit.Errorf(exit.Usage, "the family of %q is unknown, so no other can be told from it: name it with --exclude-family", id)
		}
		j.authors = append(j.authors, lineages...)
	}
	switch o := j.options; {
	case o.Run != "":
		j.patch, err = patch.ReadFile(j.reviewed.Path(folder.PatchFile))
	case o.Range != "":
		j.title = "Review of " + o.Range
		r, w := io.Pipe()
		defer r.Close()
		go func() { w.CloseWithError(j.runner.host().RangePatch(ctx, o.Dir, o.Range, w)) }()
		j.patch, err = patch.Read(r)
	default:
		j.title = "Review of a patch"
		j.patch, err = patch.Read(strings.NewReader(o.Patch))
	}
	if err == nil && len(j.patch) == 0 {
		err = exit.Errorf(exit.Usage, "there is nothing to review: that holds no diff")
	}
	for _, file := range j.patch {
		for _, hunk := range file.Hunks {
			for i, line := range hunk.Lines {
				hunk.Lines[i] = j.hide.text(line)
			}
		}
	}
	return err
}

// reviewOnly reviews a patch that this job did not make.
func (j *Job) reviewOnly(ctx context.Context) error {
	run := j.run
	if j.reviewed != nil {
		run.Verify = j.reviewed.Verify
		// The reviewer reads the files as that run left them.
		if _, err := os.Stat(j.reviewed.WorkDir); err == nil {
			run.WorkDir = j.reviewed.WorkDir
		}
	}
	for _, file := range j.patch {
		run.Files = append(run.Files, changeOf(file))
	}
	run.Flags, run.Delivered = audit.Check(j.patch, j.spec, j.place.Prefix), true
	if err := run.Write(folder.PatchFile, strings.Join(patch.Split(j.patch, 2*patch.MaxText), "")); err != nil {
		return err
	}
	return j.review(ctx)
}

func changeOf(file patch.File) workspace.File {
	switch {
	case file.Old == "":
		return workspace.File{Path: file.New, Change: workspace.Added}
	case file.New == "":
		return workspace.File{Path: file.Old, Change: workspace.Deleted}
	case file.Old != file.New:
		return workspace.File{Path: file.New, Change: workspace.Renamed, From: file.Old}
	}
	return workspace.File{Path: file.New, Change: workspace.Modified}
}
