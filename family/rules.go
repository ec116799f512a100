package family

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

//go:embed rules.toml
var rulesTOML string

// ruleFile is the shape of rules.toml, which explains each field.
type ruleFile struct {
	Routers, Stealth, Veiled, Hosts, Prefixes []string
	Family                                    []familyRules
}

type familyRules struct {
	Name                     string
	Tuner                    bool
	Aliases, Authors, Models []string
	Bases                    map[string][]string
}

// A rulebook is the rule file indexed for look-up. It does not change once built.
type rulebook struct {
	routers, stealth, models index
	// These are keyed by squashed name.
	veiled, hosts map[string]bool
	authors       map[string]*familyRules
	spellings     map[string]string
	// prefixes are the words that may stand before the start of a name.
	prefixes map[string]bool
}

var rules = sync.OnceValue(func() *rulebook {
	var file ruleFile
	if err := toml.NewDecoder(strings.NewReader(rulesTOML)).DisallowUnknownFields().Decode(&file); err != nil {
		panic("family: the embedded rules are malformed: " + err.Error())
	}
	book := &rulebook{
		routers: index{}, stealth: index{}, models: index{},
		veiled: setOf(file.Veiled), hosts: setOf(file.Hosts), prefixes: setOf(slices.Concat(file.Prefixes, file.Hosts)),
		authors: map[string]*familyRules{}, spellings: map[string]string{},
	}
	book.routers.add(file.Routers, nil, "")
	book.stealth.add(file.Stealth, nil, "")
	for i := range file.Family {
		book.add(&file.Family[i])
	}
	return book
})

func (b *rulebook) add(family *familyRules) {
	b.models.add(family.Models, family, "")
	for base, patterns := range family.Bases {
		b.models.add(patterns, family, base)
	}
	for _, author := range family.Authors {
		b.authors[squash(author)] = family
	}
	for _, spelling := range slices.Concat([]string{family.Name}, family.Aliases, family.Authors) {
		b.spellings[squash(spelling)] = family.Name
	}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[squash(name)] = true
	}
	return set
}

// A pattern is a run of words to find in a model's name.
type pattern struct {
	text           string
	words          []string
	atStart, atEnd bool
	// family is the maker that the pattern shows, and base the family that it built on, if any.
	family *familyRules
	base   string
}

// An index holds patterns by their first word, longest first.
type index map[string][]pattern

func (x index) add(texts []string, family *familyRules, base string) {
	for _, text := range texts {
		bare, atStart := strings.CutPrefix(text, "^")
		bare, atEnd := strings.CutSuffix(bare, "$")
		p := pattern{text, strings.Fields(bare), atStart, atEnd, family, base}
		first := p.words[0]
		x[first] = append(x[first], p)
		slices.SortStableFunc(x[first], func(a, b pattern) int { return len(b.words) - len(a.words) })
	}
}

// find returns the patterns in a name from left to right, without overlap. A pattern tied to the
// start may begin at any of the words up to start.
func (x index) find(name []string, start int) []pattern {
	var found []pattern
	for at := 0; at < len(name); at++ {
		for _, p := range x[name[at]] {
			if (!p.atStart || at <= start) && p.begins(name[at:]) {
				found = append(found, p)
				at += len(p.words) - 1
				break
			}
		}
	}
	return found
}

func (p pattern) begins(name []string) bool {
	if len(name) < len(p.words) || p.atEnd && len(name) > len(p.words) {
		return false
	}
	return slices.EqualFunc(p.words, name[:len(p.words)], func(want, word string) bool {
		return want == word || want == "#" && kindOf(word[0]) == digit
	})
}
