package fronttest

import (
	"os"
	"reflect"
	"strings"
	"testing"
)

// Wrapper is a type of an adapter, and the type of Pebble's that it stands for.
type Wrapper struct{ Ours, Pebbles reflect.Type }

// CheckMethods checks that the wrappers have each of Pebble's methods, with its
// signature but for themselves, or that the docs give the reason why not. It also
// checks that none of them takes, returns or exposes what it wraps.
func CheckMethods(t *testing.T, wrappers ...Wrapper) {
	page, err := os.ReadFile("../../docs/pebble.md")
	if err != nil {
		t.Fatal(err)
	}
	_, leftOut, _ := strings.Cut(string(page), "| Left out | Why |")
	leftOut, _, _ = strings.Cut(leftOut, "\n\n")

	for _, w := range wrappers {
		for theirs := range w.Pebbles.Methods() {
			name := w.Ours.Elem().Name() + "." + theirs.Name
			ours, offered := w.Ours.MethodByName(theirs.Name)
			listed := strings.Contains(leftOut, "| `"+name+"`")
			if offered == listed {
				t.Errorf("%s: offered %v, listed as left out %v", name, offered, listed)
			}
			if offered && ours.Type != translate(theirs.Type, wrappers) {
				t.Errorf("%s is %v, and Pebble's is %v", name, ours.Type, theirs.Type)
			}
		}

		seen := map[reflect.Type]bool{}
		reach(w.Ours, seen)
		for _, other := range wrappers {
			if seen[other.Pebbles] || seen[other.Pebbles.Elem()] {
				t.Errorf("%v leads to %v", w.Ours, other.Pebbles)
			}
		}
	}
}

// translate returns a method's type with the wrappers in place of Pebble's types.
func translate(method reflect.Type, wrappers []Wrapper) reflect.Type {
	replace := func(t reflect.Type) reflect.Type {
		for _, w := range wrappers {
			if t == w.Pebbles {
				return w.Ours
			}
		}
		return t
	}
	var in, out []reflect.Type
	for t := range method.Ins() {
		in = append(in, replace(t))
	}
	for t := range method.Outs() {
		out = append(out, replace(t))
	}
	return reflect.FuncOf(in, out, method.IsVariadic())
}

// reach adds to seen every type that a program can get to from t, by exported names.
func reach(t reflect.Type, seen map[reflect.Type]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	for method := range t.Methods() {
		if method.IsExported() {
			reach(method.Type, seen)
		}
	}

	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Chan, reflect.Map:
		reach(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() || field.Anonymous {
				reach(field.Type, seen)
			}
		}
	case reflect.Func:
		for in := range t.Ins() {
			reach(in, seen)
		}
		for out := range t.Outs() {
			reach(out, seen)
		}
	}
}
