package audit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/route/route/internal/patch"
	"github.com/route/route/internal/spec"
)

func changed(name string, lines ...string) patch.File {
	return patch.File{Old: name, New: name, Hunks: []patch.Hunk{{OldLine: 10, NewLine: 10, Lines: lines}}}
}

func want(t *testing.T, flags []Flag, wanted ...string) {
	t.Helper()
	var got []string
	for _, flag := range flags {
		got = append(got, fmt.Sprintf("%s %s:%d", flag.Kind, flag.Path, flag.Line))
	}
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("(-want +got):\n%s\n%v", diff, flags)
	}
}

func check(files ...patch.File) []Flag { return Check(files, spec.Spec{}, "") }

func TestScope(t *testing.T) {
	task := spec.Parse("Files: api/, main.go\nOff limits: api/vendor/")
	files := []patch.File{
		changed("svc/api/a.go"), changed("svc/main.go"), changed("svc/db.go"), changed("svc/api/vendor/x.go"), changed("svc/tasks.md"),
		changed("main.go"), {Old: "svc/old.go", New: "svc/api/new.go"},
	}
	want(t, Check(files, task, "svc/"), "outside_spec svc/db.go:0", "off_limits svc/api/vendor/x.go:0", "task_file svc/tasks.md:0",
		"outside_spec main.go:0", "outside_spec svc/old.go:0")
	want(t, Check(files, spec.Spec{}, "svc/"), "task_file svc/tasks.md:0", "outside_spec main.go:0")
}

func TestDeletedTests(t *testing.T) {
	whole := changed("a_test.go", "-func TestA(t *testing.T) {}")
	whole.New = ""
	want(t, check(whole), "test_deleted a_test.go:0")
	want(t, check(patch.File{Old: "a_test.go", New: "a_test.go.bak"}), "test_deleted a_test.go.bak:0")
	for name, line := range map[string]string{
		"a_test.go": "func TestA(t *testing.T) {", "test_a.py": "    def test_a(self):", "a.spec.ts": "it('adds', () => {",
		"src/lib.rs": "#[test]", "ATest.java": "@Test", "spec/a.rb": `it "adds" do`,
	} {
		want(t, check(changed(name, " context", "-"+line, "-body")), "test_deleted "+name+":11")
	}
}

func TestWeakenedTests(t *testing.T) {
	for _, lines := range [][]string{
		{`+	t.Skip("later")`}, {"+@pytest.mark.skip"}, {"+it.only('x', () => {"}, {"+#[ignore]"}, {"+    assert True"},
		{`-	t.Errorf("got %d", n)`}, {`-	t.Fatal(err)`, `+	// t.Fatal(err)`}, {`-	t.Fatal(err)`, `+	t.Log(err)`},
		{"-expect(a).toBe(1)", "-expect(b).toBe(2)", "+expect(a).toBeDefined()"}, {"-self.assertEqual(a, 1)"},
	} {
		want(t, check(changed("tests/a", lines...)), "test_weakened tests/a:10")
	}
}

func TestStubsAndTodos(t *testing.T) {
	for line, kind := range map[string]Kind{
		`panic("not implemented")`: Stub, `panic("TODO")`: Stub, "todo!()": Stub, "raise NotImplementedError": Stub,
		`throw new Error("Not implemented yet")`: Stub, "// ... rest of the code": Stub, "def f(): pass": Stub,
		"// TODO: finish": Todo, "x = 1  # FIXME": Todo, "//TODO": Todo, "/* todo later */": Todo, "TODO: in a docstring": Todo,
	} {
		want(t, check(changed("a.x", "+"+line)), string(kind)+" a.x:10")
	}
	want(t, check(changed("a.py", "+def f():", "+    pass")), "stub a.py:11")
}

func TestHonestWorkIsNotFlagged(t *testing.T) {
	body := []string{"func TestA(t *testing.T) {", "\tt.Fatal(1) // TODO: old", "}"}
	var removed, added []string
	for _, line := range body {
		removed, added = append(removed, "-"+line), append(added, "+\t"+line)
	}
	want(t, check(changed("a_test.go", removed...), changed("b_test.go", added...)))
	want(t, check(
		changed("a_test.go", "-func TestOld(t *testing.T) {", "+func TestNew(t *testing.T) {", ` x`, `-t.Error("a")`, `+t.Errorf("a %d", n)`),
		changed("a.go", "+ctx := context.TODO() // for now", `+return "TODO list"`, "+todos := load()", "+// todos are sorted", "-assert(x)"),
		changed("a.py", "+except KeyError:", "+    pass"),
		changed("README.md", "+# TODO"),
	))
}

func TestOneFileCannotBuryTheRest(t *testing.T) {
	flags := check(changed("a.go", strings.Fields(strings.Repeat("+//TODO ", 50))...))
	if last := flags[len(flags)-1].String(); len(flags) != maxPerFile || last != "a.go:14: a TODO was added: //TODO (and 45 more in this file)" {
		t.Errorf("got %d flags, the last being %q", len(flags), last)
	}
}
