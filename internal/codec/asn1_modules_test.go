package codec_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	publishedModules = "Some prose before it.\r\nCalls {iso (1) 3} DEFINITIONS IMPLICIT TAGS ::=\u00a0BEGIN\r\n" + `
EXPORTS ALL;
IMPORTS Far, Box{}, first FROM Parts {iso 3} Lost FROM Nowhere oid-of-it;
-----------------------------
-- caf` + "\xe9" + ` -- T ::= SET { /* a /* nested */ comment */
	far [first] Far,,
	5gCause [2] Forgotten OPTIONAL -- a comma is missing
	boxed [3] Box{INTEGER} OPTIONAL,
	ext [4] EXTENSION.&id ({Known}{@.far}) OPTIONAL,
	..., [[2: picked [5] no < Parts.Answer ]],
}
Broken ::= SEQUENCE { a INTEGER, ; }
Unclosed ::= SEQUENCE { a Lost,
OPERATION MACRO ::= BEGIN TYPE NOTATION ::= empty END
EXTENSION ::= CLASS {&id INTEGER UNIQUE, &Value OPTIONAL} WITH SYNTAX {ID &id [TYPE &Value]}
Known EXTENSION ::= {{ID 1} | other, ...}
END
Parts DEFINITIONS ::= BEGIN
first INTEGER ::= one  one INTEGER ::= 1
Far ::= [0] INTEGER
Forgotten ::= Bounded  Bounded{INTEGER : most} ::= NULL (SIZE (most))
Box{Item} ::= SEQUENCE {item [0] Item, more Box{Item} OPTIONAL}
Answer ::= CHOICE {yes NULL, no BOOLEAN}
END`
	automaticModule = `M DEFINITIONS AUTOMATIC TAGS ::= BEGIN
T ::= SEQUENCE {COMPONENTS OF Base, pick CHOICE {x NULL, y NULL}, ..., added NULL, ..., last Wrapped{NULL}}
Base ::= SEQUENCE {a INTEGER, b INTEGER DEFAULT 7, ..., left-out NULL}
Wrapped{Inner} ::= SEQUENCE {inner Inner}
END`
	defaultsModule = `T ::= SEQUENCE {a [0] BOOLEAN DEFAULT TRUE, b [1] INTEGER {low (-3)} DEFAULT low, c [2] INTEGER DEFAULT most, d [3] BIT STRING {x (0), y (9)} DEFAULT {y},
e [4] BIT STRING DEFAULT '011'B, f [5] TBCD-STRING DEFAULT '21F3'H, g [6] IA5String DEFAULT "say ""a""", h [7] SET OF INTEGER DEFAULT {1, 2},
i [8] OBJECT IDENTIFIER DEFAULT {base 5}, j [9] CHOICE {k SEQUENCE {l REAL}} DEFAULT k : {l -1.5}, m [10] BMPString DEFAULT "é"}
most INTEGER ::= 18446744073709551616
base OBJECT IDENTIFIER ::= {iso member-body (2) 840}
TBCD-STRING ::= OCTET STRING`
)

func TestASN1Modules(t *testing.T) {
	version := func(name string) string { return "M DEFINITIONS ::= BEGIN T ::= SET {" + name + " NULL} END" }
	dir := moduleFiles(t, "all/old.ASN1", version("old"), "all/new.asn", version("new"), "all/notes.txt", "", "n.asn", "N"+version("n")[1:])
	files := func(typeName string, names ...string) string {
		for i, name := range names {
			names[i] = fmt.Sprintf("%q", filepath.Join(dir, name))
		}
		return fmt.Sprintf("format: asn1, type: %s, schema: [%s]", typeName, strings.Join(names, ","))
	}
	check(t, "in", map[string]reading{
		"as published": {settings: berOfModules(t, publishedModules), text: ber("31{a1{02{01}} 82{} a3{a0{02{02}} 30{a0{02{03}}}} 84{04} 85{00}}"),
			want: `1:{"far":1,"5gCause":true,"boxed":{"item":2,"more":{"item":3}},"ext":4,"picked":false}`},
		"automatic tags": {settings: berOfModules(t, automaticModule), text: ber("30{80{01} a2{81{}} 84{} a3{a0{05{}}}}"),
			want: `1:{"a":1,"pick":{"y":true},"added":true,"last":{"inner":true},"b":7}`},
		"defaults": {settings: berOf(t, defaultsModule), text: ber("30{}"),
			want: `1:{"a":true,"b":-3,"c":18446744073709551616,"d":["y"],"e":[1,2],"f":"123","g":"say \"a\"","h":[1,2],"i":"1.2.840.5","j":{"k":{"l":-1.5}},"m":"é"}`},
		"members with no names": {settings: berOf(t, "T ::= SET {Count, [0] Flag OPTIONAL} Count ::= INTEGER Flag ::= NULL"), text: ber("31{02{01} 80{}}"),
			want: `1:{"count":1,"flag":true}`},
		"a file hides its module in a later folder": {settings: files("T", "all/new.asn", "all"), text: ber("31{05{}}"), want: `1:{"new":true}`},
		"a type by its module":                      {settings: files("N.T", "all", "n.asn"), text: ber("31{05{}}"), want: `1:{"n":true}`},

		"two versions of a module": {settings: files("T", "all"), want: "error: the module M is also in"},
		"a type in two modules":    {settings: files("T", "all", "n.asn"), want: "error: write it as M.T"},
		"no such type":             {settings: files("Other", "n.asn"), want: "error: unknown `type`"},
		"no such file":             {settings: files("T", "m.asn"), want: "error: cannot read"},
		"no module":                {settings: files("T", "all/notes.txt"), want: "error: has no ASN.1 module"},
		"no settings":              {settings: "format: asn1", want: "error: needs `schema`"},
		"a missing module":         {settings: berOf(t, "IMPORTS A FROM B; T ::= SET {a A}"), want: "error: m.asn:2: A comes from the module B"},
		"a missing type":           {settings: berOf(t, "T ::= SET {\na A}"), want: "error: m.asn:3: A is neither defined"},
		"a slip that is reached":   {settings: berOf(t, "T ::= SET {a A}\nA ::= SET {b [ INTEGER}"), want: "error: m.asn:3: expected ]"},
		"two definitions":          {settings: berOf(t, "T ::= NULL T ::= INTEGER"), want: "error: T is defined again"},
		"one tag for two members":  {settings: berOf(t, "T ::= SET {a [0] NULL, b C} C ::= CHOICE {c [0] NULL}"), want: "error: a and b both have the tag [0]"},
		"one place for two":        {settings: berOf(t, "T ::= SEQUENCE {a NULL OPTIONAL, b NULL}"), want: "error: cannot be told apart"},
		"a bad default":            {settings: berOf(t, "T ::= SET {a BOOLEAN DEFAULT 3}"), want: "error: write OPTIONAL instead"},
		"a circle of types":        {settings: berOf(t, "T ::= U U ::= [0] T"), want: "error: in terms of itself"},
		"a circle of choices":      {settings: berOf(t, "T ::= CHOICE {t T}"), want: "error: holds itself"},
		"a circle of components":   {settings: berOf(t, "T ::= SET {COMPONENTS OF T}"), want: "error: in terms of itself"},
		"a circle of values":       {settings: berOf(t, "T ::= [a] NULL a INTEGER ::= a"), want: "error: cannot be read"},
		"endless parameters":       {settings: berOf(t, "T ::= P{NULL} P{X} ::= SET {p P{SET OF X}}"), want: "error: different parameters"},
		"deep nesting":             {settings: berOf(t, "T ::= "+strings.Repeat("SET OF ", 1<<16)+"NULL"), want: "error: nested over"},
	})
}

func FuzzASN1Modules(f *testing.F) {
	for _, seed := range []string{publishedModules, automaticModule, "M DEFINITIONS ::= BEGIN " + defaultsModule, "M DEFINITIONS ::= BEGIN " + batches} {
		f.Add(seed, ber("30{80{01} a2{81{}}} 31{} ff"))
	}
	path := filepath.Join(f.TempDir(), "m.asn")
	f.Fuzz(func(t *testing.T, modules, file string) {
		if err := os.WriteFile(path, []byte(modules), 0o666); err != nil {
			t.Fatal(err)
		}
		if reading, err := (input{settings: fmt.Sprintf("format: asn1, schema: %q, type: T", path)}).prepare(); err == nil {
			_, _ = checkAnyChunks(t, reading, file)
		}
	})
}
