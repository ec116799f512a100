package route_test

import (
	"cmp"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/route/route/config"
	"github.com/route/route/internal/testenv"
)

const module = "github.com/route/route"

// A listed package is one that the module builds on, or its own.
type listed struct {
	name, exportFile string
	imports          []string
}

func listPackages(t *testing.T) map[string]listed {
	output, err := exec.Command("go", "list", "-export", "-deps", "-f", `{{.ImportPath}}|{{.Name}}|{{.Export}}|{{join .Imports " "}}`, "./...").Output()
	testenv.Must(t, err)
	packages := map[string]listed{}
	for line := range strings.Lines(string(output)) {
		fields := strings.Split(line, "|")
		packages[fields[0]] = listed{fields[1], fields[2], strings.Fields(fields[3])}
	}
	return packages
}

func TestContractOfTheGoAPI(t *testing.T) {
	packages := listPackages(t)
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(packages[path].exportFile) })
	api := &api{seen: map[*types.Named]bool{}}
	for path, p := range packages {
		if !strings.HasPrefix(path, module) || strings.Contains(path, "/internal") || p.name == "main" || p.exportFile == "" {
			continue
		}
		pkg, err := compiled.Import(path)
		testenv.Must(t, err)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				api.addObject(object)
			}
		}
	}
	testenv.Contract(t, "go", api.facts)
}

// An api collects the exported names, and the fields and methods of the types that they lead to.
type api struct {
	facts []string
	seen  map[*types.Named]bool
}

func short(pkg *types.Package) string {
	return cmp.Or(strings.TrimPrefix(strings.TrimPrefix(pkg.Path(), module), "/"), "route")
}

// signature leaves out the parameters' names, which callers do not depend on.
func signature(t types.Type) string {
	s, isFunc := t.(*types.Signature)
	if !isFunc {
		return types.TypeString(t, short)
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", v.Type()))
		}
		return types.NewTuple(vars...)
	}
	return types.TypeString(types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic()), short)
}

func (a *api) addObject(object types.Object) {
	name := short(object.Pkg()) + "." + object.Name()
	switch object := object.(type) {
	case *types.TypeName:
		a.facts = append(a.facts, name+" is a type")
		a.addType(object.Type())
	case *types.Const:
		if object.Name() == "FormatVersion" { // It rises with each migration.
			a.facts = append(a.facts, name+" is a constant")
			return
		}
		a.facts = append(a.facts, fmt.Sprint(name, " ", signature(object.Type()), " = ", object.Val()))
	default:
		a.facts = append(a.facts, name+" "+signature(object.Type()))
	}
}

func (a *api) addType(t types.Type) {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if pkg := t.Obj().Pkg(); pkg != nil && strings.HasPrefix(pkg.Path(), module) && !a.seen[t] {
			a.seen[t] = true
			a.addMembers(t)
		}
	case interface{ Elem() types.Type }:
		a.addType(t.Elem())
	}
}

func (a *api) addMembers(t *types.Named) {
	name, receiver := signature(t), types.Type(types.NewPointer(t))
	switch under := t.Underlying().(type) {
	case *types.Struct:
		for i := range under.NumFields() {
			if field := under.Field(i); field.Exported() {
				key, _, _ := strings.Cut(reflect.StructTag(under.Tag(i)).Get("json"), ",")
				a.facts = append(a.facts, strings.TrimSpace(fmt.Sprint(name, ".", field.Name(), " ", signature(field.Type()), " ", key)))
				a.addType(field.Type())
			}
		}
	case *types.Interface:
		// A further method would break those who implement it.
		receiver, a.facts = t, append(a.facts, fmt.Sprint(name, " has ", under.NumMethods(), " methods"))
	default:
		a.facts = append(a.facts, name+" is "+signature(under))
	}
	for method := range types.NewMethodSet(receiver).Methods() {
		if method.Obj().Exported() {
			a.facts = append(a.facts, name+"."+method.Obj().Name()+" "+signature(method.Type()))
		}
	}
}

func TestContractOfConfigKeys(t *testing.T) {
	var facts []string
	var walk func(string, reflect.Type)
	walk = func(key string, t reflect.Type) {
		switch {
		case t.Kind() == reflect.Pointer:
			walk(key, t.Elem())
		case t.Kind() == reflect.Map:
			walk(key+".NAME", t.Elem())
		case t.Kind() == reflect.Slice:
			walk(key+"[]", t.Elem())
		case t.Kind() == reflect.Struct && t.PkgPath() != "time":
			for field := range t.Fields() {
				if name := field.Tag.Get("koanf"); name != "" && name != "-" {
					walk(key+"."+name, field.Type)
				}
			}
		default:
			facts = append(facts, key[1:]+" "+t.String())
		}
	}
	walk("", reflect.TypeFor[config.Config]())
	testenv.Contract(t, "config", facts)
}

func TestImportsRunOneWay(t *testing.T) {
	// Any package may use this plumbing, which itself imports nothing of ours.
	plumbing := []string{"internal/atomicfile", "internal/httpx", "internal/human"}
	allowed := map[string][]string{
		"family": {}, "quota": {}, "config": {}, "registry": {"family"}, "router": {"quota", "registry", "family"},
		"quota/sqlite": {"quota"}, "quota/redis": {"quota"},
	}
	for _, name := range plumbing {
		allowed[name] = []string{}
	}
	for path, p := range listPackages(t) {
		name, ours := strings.CutPrefix(path, module+"/")
		for _, imported := range p.imports {
			other, isOurs := strings.CutPrefix(imported, module+"/")
			only, limited := allowed[name]
			switch {
			case !ours || !isOurs:
			case limited && !slices.Contains(only, other) && !slices.Contains(plumbing, other),
				strings.HasPrefix(name, "providers/") && slices.Contains([]string{"router", "config", "internal/setup"}, other):
				t.Errorf("%s imports %s", name, other)
			}
		}
	}
}
