package family

import (
	"cmp"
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
	Routers, Disguises, Disguisers, Lookalikes []string
	Attributing, Hosts, Prefixes, Makers       []string
	Family                                     map[string]*familyRules
}

type familyRules struct {
	name                     string
	Tuner                    bool
	Authors, Aliases, Models []string
	On                       map[string][]string
}

// A rulebook is the rule file indexed for look-up. It does not change once built.
// Its maps are keyed by squashed name.
type rulebook struct {
	routers, disguises, models               index
	disguisers, attributing, hosts, prefixes map[string]bool
	authors                                  map[string]*familyRules
	spellings                                map[string]string
}

var rules = sync.OnceValue(func() *rulebook {
	file := readRules()
	book := &rulebook{
		routers: index{}, disguises: index{}, models: index{},
		disguisers: setOf(file.Disguisers), attributing: setOf(file.Attributing),
		hosts: setOf(file.Hosts), prefixes: setOf(file.Prefixes),
		authors: map[string]*familyRules{}, spellings: map[string]string{},
	}
	book.routers.add(file.Routers, nil, "")
	book.disguises.add(file.Disguises, nil, "")
	book.models.add(file.Lookalikes, nil, "")
	for _, name := range file.Makers {
		book.add(name, &familyRules{})
	}
	for name, family := range file.Family {
		book.add(name, family)
	}
	return book
})

func readRules() ruleFile {
	var file ruleFile
	if err := toml.NewDecoder(strings.NewReader(rulesTOML)).DisallowUnknownFields().Decode(&file); err != nil {
		panic("family: the embedded rules are malformed: " + err.Error())
	}
	return file
}

func (b *rulebook) add(name string, family *familyRules) {
	family.name = name
	b.models.add(family.Models, family, "")
	for base, patterns := range family.On {
		b.models.add(patterns, family, base)
	}
	for _, author := range append([]string{name}, family.Authors...) {
		b.authors[squash(author)] = family
		b.spellings[squash(author)] = name
	}
	for _, alias := range family.Aliases {
		b.spellings[squash(alias)] = name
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
	words          []string
	atStart, atEnd bool
	// family is the maker that the pattern shows, and base the family that it built on, if any.
	// A lookalike has no family.
	family *familyRules
	base   string
}

// An index holds patterns by their first word, the most specific first.
type index map[string][]pattern

func (x index) add(texts []string, family *familyRules, base string) {
	for _, text := range texts {
		bare, atStart := strings.CutPrefix(text, "^")
		bare, atEnd := strings.CutSuffix(bare, "$")
		p := pattern{strings.Fields(bare), atStart, atEnd, family, base}
		first := p.words[0]
		x[first] = append(x[first], p)
		slices.SortStableFunc(x[first], func(a, b pattern) int {
			// "#" sorts before every word, so the reverse order puts a literal number ahead of it.
			return cmp.Or(len(b.words)-len(a.words), slices.Compare(b.words, a.words))
		})
	}
}

// find returns the patterns in a name from left to right, without overlap. A pattern tied to the
// start must be the first one found, and may begin at any of the words up to start.
func (x index) find(name []string, start int) []pattern {
	var found []pattern
	for at := 0; at < len(name); at++ {
		for _, p := range x[name[at]] {
			if (!p.atStart || at <= start && len(found) == 0) && p.begins(name[at:]) {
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

func (p pattern) describe() string {
	text := `"` + strings.ReplaceAll(strings.Join(p.words, "-"), "#", "N") + `"`
	if p.atStart {
		return text + " at the start of the name"
	}
	return text + " in the name"
}
