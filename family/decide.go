package family

import (
	"slices"
	"strings"
)

// A clue is one reason to give a model a lineage.
type clue struct{ family, why string }

// start is the place of the first word that is not a region, a host or an author.
func (b *rulebook) start(name []string) int {
	at := 0
	for at < len(name) && (b.prefixes[name[at]] || b.authors[name[at]] != nil) {
		at++
	}
	return at
}

// veil says why the id hides the model behind it, or returns "" if it does not.
func (b *rulebook) veil(model modelID) string {
	for _, part := range append([]string{model.provider}, model.path...) {
		if b.veiled[squash(part)] {
			return `"` + part + `" lists routers or stealth models`
		}
	}
	start := b.start(model.name)
	if found := b.routers.find(model.name, start); len(found) > 0 {
		return found[0].describe() + " marks a router"
	}
	if found := b.stealth.find(model.name, start); len(found) > 0 && len(b.models.find(model.name, start)) == 0 {
		return found[0].describe() + " marks a stealth model"
	}
	return ""
}

// clues lists the model's lineages, its maker first. The name outranks the author, who may only
// host or quantize the model, but a tuner outranks the base that it keeps in the name.
func (b *rulebook) clues(model modelID) []clue {
	var tuners, makers, bases []clue
	for _, p := range b.models.find(model.name, b.start(model.name)) {
		found := clue{p.family.Name, p.describe()}
		if p.family.Tuner {
			tuners = append(tuners, found)
		} else {
			makers = append(makers, found)
		}
		if p.base != "" {
			bases = append(bases, clue{p.base, "the base of " + p.describe()})
		}
	}
	if author := b.authors[squash(model.author())]; author != nil && len(tuners) == 0 {
		if len(makers) == 0 || author.Tuner && !b.hosts[squash(model.author())] {
			tuners = append(tuners, clue{author.Name, `the author "` + model.author() + `"`})
		}
	}
	return slices.Concat(tuners, makers, bases)
}

// namedMaker is the family of the maker in provider/maker/name, or "" if the id names none.
func (b *rulebook) namedMaker(model modelID) string {
	maker := strings.TrimLeft(model.author(), "~@")
	key := squash(maker)
	if len(model.path) != 1 || len(model.name) == 0 || key == "" || key == Unknown || key == squash(model.provider) || b.hosts[key] {
		return ""
	}
	return Canonical(maker)
}

func (p pattern) describe() string {
	text := `"` + strings.ReplaceAll(strings.Join(p.words, "-"), "#", "N") + `"`
	if p.atStart {
		return text + " at the start of the name"
	}
	return text + " in the name"
}
