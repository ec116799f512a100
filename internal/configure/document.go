// Package configure writes settings on the user's behalf. It only adds to a file, and keeps its
// comments and layout.
package configure

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/route/route/config"
	"github.com/route/route/internal/atomicfile"
	"github.com/route/route/internal/exit"
	"github.com/route/route/internal/term"
	"github.com/route/route/internal/textfile"
)

const (
	maxFileBytes = 1 << 20
	// maxComment is the most characters of one comment.
	maxComment = 500
)

// A document is a settings file that is being changed.
type document struct {
	path string
	// text has \n at the end of each line, whatever the file has.
	text, original string
	crlf           bool
	mode           fs.FileMode
}

// openDocument reads the file at path. A missing one is empty, and will be created with mode.
func openDocument(path string, mode fs.FileMode) (*document, error) {
	d := &document{path: path, mode: mode}
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return d, nil
	}
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, exit.Errorf(exit.Usage, "%s is not a regular file, so route will not write to it: edit it by hand", path)
	}
	if d.text, err = textfile.Read(path, maxFileBytes); err != nil {
		return nil, err
	}
	raw, err := os.ReadFile(path)
	d.original, d.crlf, d.mode = d.text, bytes.Contains(raw, []byte("\r\n")), info.Mode().Perm()
	return d, err
}

func (d *document) changed() bool { return d.text != d.original }

// added returns the lines that are new or changed.
func (d *document) added() []string {
	old := map[string]int{}
	for line := range strings.Lines(d.original) {
		old[strings.TrimSuffix(line, "\n")]++
	}
	return slices.DeleteFunc(strings.Split(strings.TrimRight(d.text, "\n"), "\n"), func(line string) bool {
		old[line]--
		return old[line] >= 0
	})
}

// check refuses a text that route could not load again.
func (d *document) check() error {
	if _, err := config.Parse(d.path, d.text); err != nil {
		return fmt.Errorf("the file is laid out in a way that route cannot add to, and was left untouched; edit it by hand (%w)", err)
	}
	return nil
}

// save writes the file, if it has changed.
func (d *document) save() error {
	if err := d.check(); err != nil || !d.changed() {
		return err
	}
	text := d.text
	if d.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if err := os.MkdirAll(filepath.Dir(d.path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(d.path, []byte(text), d.mode)
}

// add appends a paragraph.
func (d *document) add(lines ...string) {
	if d.text != "" {
		d.text = strings.TrimRight(d.text, "\n") + "\n\n"
	}
	d.text += strings.Join(lines, "\n") + "\n"
}

// addRule adds a paragraph above the first [[models]] table and its comments, as the first match wins.
func (d *document) addRule(lines ...string) {
	at := locate(d.text, "models.match").afterHeader
	if at == 0 {
		d.add(lines...)
		return
	}
	above := strings.SplitAfter(d.text[:at], "\n")
	for above = above[:len(above)-1]; len(above) > 0 && strings.HasPrefix(above[len(above)-1], "#"); {
		above = above[:len(above)-1]
	}
	at = len(strings.Join(above, ""))
	d.replace(at, at, strings.Join(lines, "\n")+"\n\n")
}

func (d *document) replace(from, to int, text string) { d.text = d.text[:from] + text + d.text[to:] }

// putFirst makes list[0] the first item of the list at key, and writes note above it. A list that
// the file already has keeps its other items where they are. Otherwise the whole list is written.
func (d *document) putFirst(key string, list []string, note string) {
	table, name := key[:strings.LastIndex(key, ".")], key[strings.LastIndex(key, ".")+1:]
	place := locate(d.text, key)
	line := name + " = " + quoteAll(list)
	switch {
	case place.found:
		if place.isArray {
			d.moveToFront(place, list[0])
		} else {
			d.replace(place.from, place.to, quoteAll(list))
		}
		start := strings.LastIndex(d.text[:place.statement], "\n") + 1
		d.replace(start, start, d.text[start:place.statement]+comment(note)+"\n")
	case place.afterHeader > 0:
		d.replace(place.afterHeader, place.afterHeader, "\n"+comment(note)+"\n"+line)
	default:
		d.add("["+table+"]", comment(note), line)
	}
}

// moveToFront edits from the end of the array to its start, so that the offsets stay true.
func (d *document) moveToFront(place place, item string) {
	if len(place.items) > 0 && place.items[0].value == item {
		return
	}
	for _, old := range slices.Backward(place.items) {
		if old.value == item {
			end := old.to
			if rest, comma := strings.CutPrefix(strings.TrimLeft(d.text[end:], " \t\n"), ","); comma {
				end = len(d.text) - len(strings.TrimLeft(rest, " "))
			}
			start, before := old.from, strings.TrimRight(d.text[:old.from], " \t")
			if strings.HasSuffix(before, "\n") && strings.HasPrefix(d.text[end:], "\n") {
				start = len(before) - 1
			} else if strings.HasSuffix(before, ",") && strings.HasPrefix(d.text[end:], "]") {
				start = len(before) - 1
			}
			d.replace(start, end, "")
		}
	}
	at, text := place.from+len("["), quote(item)
	if len(place.items) > 0 {
		text += ", "
		first := place.items[0].from
		if start := strings.LastIndex(d.text[:first], "\n"); start >= at {
			at, text = first, quote(item)+","+d.text[start:first]
		}
	}
	d.replace(at, at, text)
}

// A place says where a key is in a text, in byte offsets.
type place struct {
	found, isArray bool
	// statement is the start of the outermost key. from and to bound the value.
	statement, from, to int
	items               []item
	// afterHeader is the end of the line that opens the key's table, or zero.
	afterHeader int
}

type item struct {
	value    string
	from, to int
}

func locate(text, key string) (at place) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	table := ""
	for !at.found && parser.NextExpression() {
		expression := parser.Expression()
		if expression.Kind == unstable.KeyValue {
			at.statement = int(expression.Raw.Offset)
			at.search(text, key, table, expression)
			continue
		}
		var end int
		if table, end = keyOf("", expression); table == key[:strings.LastIndex(key, ".")] {
			at.afterHeader = end + strings.Index(text[end:]+"\n", "\n")
		}
	}
	return at
}

// search looks for key in one key and value of a table, and in the inline tables within it.
func (at *place) search(text, key, table string, pair *unstable.Node) {
	path, end := keyOf(table, pair)
	value := pair.Value()
	if path == key {
		at.found, at.isArray = true, value.Kind == unstable.Array
		at.from, at.to = len(text)-len(strings.TrimLeft(text[end:], " \t=")), int(pair.Raw.Offset+pair.Raw.Length)
	}
	for children := value.Children(); children.Next(); {
		switch child := children.Node(); {
		case child.Kind == unstable.KeyValue:
			at.search(text, key, path, child)
		case child.Kind == unstable.String && path == key:
			at.items = append(at.items, item{string(child.Data), int(child.Raw.Offset), int(child.Raw.Offset + child.Raw.Length)})
		}
	}
}

// keyOf returns a node's dotted key within a table, in lower case, and where the key ends.
func keyOf(table string, node *unstable.Node) (path string, end int) {
	for parts := node.Key(); parts.Next(); {
		part := parts.Node()
		table, end = table+"."+strings.ToLower(string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
	}
	return strings.TrimPrefix(table, "."), end
}

// comment keeps any text to one line of comment.
func comment(text string) string { return "# " + term.Line(strings.ToValidUTF8(text, "?"), maxComment) }

func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`).Replace(term.Clean(text)) + `"`
}

func quoteAll(list []string) string {
	quoted := make([]string, len(list))
	for i, text := range list {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
