package main

import (
	"bufio"
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/batch"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/run/report"
	"github.com/route/route/internal/spec"
	"github.com/route/route/internal/term"
)

func (c *cli) trialCommand() *cobra.Command {
	var f jobFlags
	var models []string
	var width int
	var yes bool
	cmd := &cobra.Command{
		Use:   "trial --models A,B [TASK | --spec FILE]",
		Short: "Run one task on several models, each in a worktree, and compare them",
		Long: `Run one task on several models, each in a worktree, and compare them.

The cost is stated first. Accepted work ranks above the rest, and then the lowest cost: money,
calls, time. No model stands in for another. Your folder is not changed.

Exit 0 is at least one accepted result, and 6 an estimate that needs --yes.`,
		Example:           "  route trial --models zai-coding-plan/glm-5.3,opencode-go/mimo-v2.6-pro --spec task.md --trust-spec",
		Args:              oneTask,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			schedule, err := c.schedule(width)
			if err != nil {
				return err
			}
			if err := c.readTask(&f, args); err != nil {
				return err
			}
			if check := spec.Parse(f.Task).Verify; f.Verify == "" && check != "" && c.trusts(&f, check) {
				f.Verify = check
			}
			trial, err := batch.PlanTrial(cmd.Context(), schedule.Runner, models, f.Options)
			if err != nil {
				return err
			}
			if f.dryRun {
				return c.print(trial, func() { showTrialCost(c.out, trial) })
			}
			if showTrialCost(c.progress, trial); !yes {
				if err := c.consentTo(cmd.Context(), trial); err != nil {
					return err
				}
			}
			if err := trial.Run(cmd.Context(), schedule); err != nil {
				return err
			}
			return cmp.Or(c.print(trial, func() { c.showTrial(trial) }), endWith(trial.ExitCode))
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringSliceVar(&models, "models", nil, "the `ids` to compare, with commas between")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "consent to the estimate, whatever it is")
	_ = cmd.RegisterFlagCompletionFunc("models", c.completeModels) // The flag exists.
	f.addTask(cmd)
	f.addSideBySide(c, cmd, &width)
	return cmd
}

func estimateText(usd *float64) string {
	if usd == nil {
		return "unknown"
	}
	return report.Dollars(*usd)
}

func showTrialCost(p term.Printer, trial *batch.Trial) {
	rows := []term.Row{term.Header("MODEL", "POOL", "REVIEWER", "ESTIMATE")}
	for _, item := range trial.Models {
		reviewer, cost := "none", estimateText(item.Plan.EstimateUSD)
		if item.Plan.Reviewer != nil {
			reviewer = item.Plan.Reviewer.ID
		}
		if usd := item.Plan.EstimateUSD; usd != nil && *usd == 0 {
			cost = "one job's quota"
		}
		rows = append(rows, term.Row{item.Name, item.Plan.Implementer.Pool, reviewer, cost})
	}
	p.Table(rows)
	p.Printf("Estimated cost in money: %s\n\n", estimateText(trial.EstimateUSD))
}

// consentTo asks before a trial whose estimate is unknown, or over the user's threshold.
func (c *cli) consentTo(ctx context.Context, trial *batch.Trial) error {
	cfg, err := c.loadConfig()
	switch {
	case err != nil:
		return err
	case trial.EstimateUSD != nil && *trial.EstimateUSD <= cfg.Consent.USD:
		return nil
	case term.IsTerminal(c.stdin) && c.yesOrNo(bufio.NewScanner(c.input(ctx)))("Go ahead?"):
		return nil
	}
	return exit.Errorf(exit.NeedsConsent, "the trial's estimate is %s, and consent.usd allows %s without asking: pass --yes to go ahead",
		estimateText(trial.EstimateUSD), report.Dollars(cfg.Consent.USD))
}

func (c *cli) showTrial(trial *batch.Trial) {
	rows := []term.Row{term.Header("MODEL", "COST", "CALLS", "TIME", "OUTCOME", "CHECK", "REVIEW", "FILES", "FLAGS", "RUN")}
	for _, item := range trial.Models {
		r := item.Run
		if r == nil {
			rows = append(rows, term.Row{item.Name, "-", "-", "-", outcomeOf(item)})
			continue
		}
		usd, calls, seconds := item.Work()
		check, review := judgements(r)
		rows = append(rows, term.Row{item.Name, report.Dollars(usd), int(calls), report.Duration(time.Duration(seconds * float64(time.Second))),
			outcomeOf(item), check, review, len(r.Files), len(r.Flags), r.ID})
	}
	c.out.Table(rows)
	if trial.Best == "" {
		c.out.Printf("\nNo model's work was accepted.\n")
		return
	}
	c.out.Printf("\n%s had the cheapest accepted work. One task is a small sample: route stats has the rest.\n", trial.Best)
	c.out.Printf("next  route apply %s\n", trial.Models[0].Run.ID)
}
