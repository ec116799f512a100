package configure

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/route/route/config"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/setup"
	"github.com/route/route/quota"
	"github.com/route/route/router"
)

// maxWhy is the most characters of a reason.
const maxWhy = 300

// A Choice is the model that a project wants first in a role.
type Choice struct {
	// Role is "implement" or "review".
	Role  string `json:"role"`
	Model string `json:"model"`
	Why   string `json:"why"`
	// Force records it even if the other role's first choice is of the same family.
	Force bool `json:"-"`
}

// A Record is a choice as it was written down.
type Record struct {
	Choice
	Family string `json:"family"`
	Date   string `json:"date"`
	File   string `json:"file"`
	// Chain is the role's whole chain now.
	Chain []string `json:"chain"`
	// Warning says why private jobs will skip the model as things stand, or is nil.
	Warning *string `json:"warning"`
}

// Use checks a choice against the live lists and the family rule, and puts the model first in its
// role's chain in the project's file, under a comment with the date and the reason. A role that had
// no chain keeps its other models as fallbacks, ranked by quota.
func Use(ctx context.Context, app *setup.App, choice Choice) (Record, error) {
	choice.Role, choice.Why = strings.ToLower(choice.Role), strings.Join(strings.Fields(choice.Why), " ")
	own, other := app.Config.Roles.Implement.Chain, app.Config.Roles.Review.Chain
	switch {
	case choice.Role != router.RoleImplement && choice.Role != router.RoleReview:
		return Record{}, exit.Errorf(exit.Usage, "the role is implement or review, not %q", choice.Role)
	case choice.Why == "" || len([]rune(choice.Why)) > maxWhy:
		return Record{}, exit.Errorf(exit.Usage, "--why needs a reason, of at most %d characters", maxWhy)
	case choice.Role == router.RoleReview:
		own, other = other, own
	}
	model, err := usable(ctx, app, choice.Model)
	if err != nil {
		return Record{}, err
	}
	choice.Model = model.ID
	if err := keepsFamilyRule(ctx, app, choice, model, other); err != nil {
		return Record{}, err
	}
	if len(own) == 0 {
		own = []string{router.AnyInTier}
	}
	record := Record{
		Choice: choice, Family: model.Family, Date: app.Now().Format(time.DateOnly), File: filepath.Join(app.Config.Project, config.RepoFile),
		Chain: append([]string{model.ID}, slices.DeleteFunc(slices.Clone(own), func(link string) bool { return link == model.ID })...),
	}
	file, err := openDocument(record.File, 0o644)
	if err != nil {
		return Record{}, err
	}
	file.putFirst("roles."+choice.Role+".chain", record.Chain, fmt.Sprintf("%s: %s first: %s", record.Date, model.ID, choice.Why))
	_, err = app.Broker.Plan(ctx, router.Request{Model: model.ID, Review: router.NoReview, Job: true, Project: app.Config.Project})
	if refusal, refused := errors.AsType[*router.Refusal](err); refused {
		record.Warning = &refusal.Reason
	}
	return record, file.save()
}

// usable returns the listed model, if a chain can hold it.
func usable(ctx context.Context, app *setup.App, id string) (router.Model, error) {
	model, err := app.Broker.Model(ctx, id)
	if _, unlisted := errors.AsType[*router.Refusal](err); unlisted {
		return model, exit.With(exit.Usage, err)
	}
	switch {
	case err != nil:
		return model, err
	case model.Gone(app.Now()):
		return model, exit.Errorf(exit.Usage, "%s is retired: see `route models`", model.ID)
	case model.Pool == nil:
		return model, exit.Errorf(exit.Usage, "%s is in no pool: give it one with a [[models]] rule in %s", model.ID, app.Config.File)
	}
	return model, nil
}

// keepsFamilyRule refuses a model that could not be paired with the other role's first choice.
func keepsFamilyRule(ctx context.Context, app *setup.App, choice Choice, model router.Model, otherChain []string) error {
	if len(model.Lineages) == 0 {
		return exit.Errorf(exit.Usage, "the family of %s is unknown, so it can never be in a pair: set `family` for it in a [[models]] rule in %s", model.ID, app.Config.File)
	}
	models, err := app.Broker.Models(ctx, router.ModelFilter{})
	if err != nil || choice.Force {
		return err
	}
	independent := func(partner router.Model) bool {
		return !slices.ContainsFunc(partner.Lineages, func(lineage string) bool { return slices.Contains(model.Lineages, lineage) })
	}
	for _, link := range otherChain {
		partners := slices.DeleteFunc(slices.Clone(models), func(m router.Model) bool { return m.Pool == nil || !quota.Match(link, m.ID) })
		if slices.ContainsFunc(partners, independent) || link == router.AnyInTier {
			return nil
		}
		if len(partners) > 0 {
			return exit.Errorf(exit.Usage, "%s (%s) is of the same family as %s, the first choice for the other role, and a reviewer must be of another: "+
				"choose another model, or pass --force if that role is about to change", model.ID, model.Family, partners[0].ID)
		}
	}
	return nil
}
