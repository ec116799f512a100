package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/setup"
	"github.com/route/route/internal/term"
)

func (c *cli) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Show each agent, login, key and pool, and the command that fixes what is off",
		Long: `Show each agent, login, key and pool, and the store: on or off, how it is billed, whether it
may see private code, and the command that fixes it.

Doctor fetches the lists of models and the pools' readings. It calls no model and prints no secret.
It exits 1 if the store cannot be used, and otherwise 0.`,
		Example: "  route doctor\n  route doctor --json | jq '.pools[] | select(.on)'",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := c.loadConfig()
			if err != nil {
				return err
			}
			machine, err := setup.Discover(cfg, setup.Options{})
			if err != nil {
				return err
			}
			diagnosis := machine.Diagnose(command.Context())
			if err := c.print(diagnosis, func() { c.showDiagnosis(diagnosis) }); err != nil || diagnosis.Store.On {
				return err
			}
			return endWith(exit.Failure)
		},
	}
}

func (c *cli) showDiagnosis(d setup.Diagnosis) {
	c.showChecks("Agents", d.Agents)
	c.showChecks("APIs", d.APIs)
	c.showChecks("Logins", d.Logins)
	c.showChecks("Keys", d.Keys)
	c.showPoolChecks(d.Pools)
	if !d.Config.On {
		d.Config.Detail += " (none is needed; `route init` writes one)"
	}
	c.showChecks("Settings and store", []setup.Check{d.Config, d.Store})
	if d.Ready {
		c.out.Printf("%s Next: route recommend\n", term.Green.Of("Ready."))
	} else {
		c.out.Printf("%s %s\n", term.Yellow.Of("No job can start:"), d.Advice)
	}
}

func (c *cli) showChecks(title string, checks []setup.Check) {
	c.out.Printf("%s\n", term.Bold.Of(title))
	rows := make([]term.Row, len(checks))
	for i, check := range checks {
		rows[i] = term.Row{" ", onOrOff(check), check.Name, remarks(check.Detail, check.Problem, fixOf(check))}
	}
	if len(rows) == 0 {
		rows = append(rows, term.Row{" ", term.Dim.Of("none found")})
	}
	c.out.Table(rows)
	c.out.Printf("\n")
}

// showPoolChecks puts the pools that are on first, as most users have few of the many.
func (c *cli) showPoolChecks(pools []setup.PoolCheck) {
	c.out.Printf("%s\n", term.Bold.Of("Pools"))
	on := []term.Row{term.Header(" ", "", "POOL", "BILLED", "PRIVATE CODE", "")}
	var off []term.Row
	for _, pool := range pools {
		private := term.Yellow.Of("not cleared")
		if pool.Cleared {
			private = term.Plain.Of("cleared")
		} else if pool.Billing == setup.Free {
			private = term.Dim.Of("never")
		}
		row := term.Row{" ", onOrOff(pool.Check), pool.Name, pool.Billing, private, remarks(pool.Credential, pool.Problem, fixOf(pool.Check))}
		if pool.On {
			on = append(on, row)
		} else {
			row[4] = term.Dim.Of("-")
			off = append(off, row)
		}
	}
	c.out.Table(append(on, off...))
	c.out.Printf("\n")
}

func onOrOff(check setup.Check) term.Styled {
	switch {
	case !check.On:
		return term.Dim.Of("off")
	case check.Problem != "":
		return term.Yellow.Of("on")
	}
	return term.Green.Of("on")
}

func fixOf(check setup.Check) string {
	if check.Fix == "" {
		return ""
	}
	return "fix: " + check.Fix
}

func remarks(parts ...string) string {
	var said []string
	for _, part := range parts {
		if part != "" {
			said = append(said, part)
		}
	}
	return strings.Join(said, "; ")
}
