// Package enum gives every public enumeration the same text form, and so the
// same JSON: a lower-case name, "" for a zero that means "not set", and an
// error of class ErrInvalid for anything else.
package enum

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
)

// Names holds the names of one enumeration's values.
type Names[T ~uint8] struct {
	What    string   // the type in an error, such as "filter kind"
	ByValue []string // empty where there is no such value
}

func (n Names[T]) known(v T) bool {
	if int(v) >= len(n.ByValue) {
		return false
	}
	return v == 0 || n.ByValue[v] != ""
}

// Check refuses an unknown value.
func (n Names[T]) Check(v T) error {
	if !n.known(v) {
		return fault.Invalid("unknown %s %d", n.What, uint8(v))
	}
	return nil
}

// String returns v's name, or for an unknown value a form such as "Kind(9)".
func (n Names[T]) String(v T) string {
	if !n.known(v) {
		return fmt.Sprintf("%s(%d)", reflect.TypeFor[T]().Name(), uint8(v))
	}
	return n.ByValue[v]
}

// Marshal returns v's name, or an ErrInvalid for an unknown value.
func (n Names[T]) Marshal(v T) ([]byte, error) {
	if err := n.Check(v); err != nil {
		return nil, err
	}
	return []byte(n.ByValue[v]), nil
}

// Unmarshal sets v to the value that text names. For any other text it leaves v
// as it was, and returns an ErrInvalid that lists the names.
func (n Names[T]) Unmarshal(v *T, text []byte) error {
	i := slices.Index(n.ByValue, string(text))
	if i >= 0 && n.known(T(i)) {
		*v = T(i)
		return nil
	}

	names := slices.DeleteFunc(slices.Clone(n.ByValue), func(name string) bool { return name == "" })
	last := len(names) - 1
	return fault.Invalid("unknown %s %q: use %s or %s", n.What, text, strings.Join(names[:last], ", "), names[last])
}
