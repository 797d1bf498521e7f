package input

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// This file finds the headers of files that were joined to the first, as by cat.
// They may repeat it, or have other columns in another order.

// nameWatch knows the names of the header and of the keys, in their folded form.
type nameWatch struct {
	folded map[string]bool
	// ends has, for each first byte of a name, a bit for each last. It lets most cells pass with no hashing.
	ends         [256]uint64
	longestBytes int
}

// endBit is the same for both cases of an ASCII letter, and differs between letters and digits.
func endBit(c byte) uint64 {
	if c >= 'A' {
		return 1 << (c % 32)
	}
	return 1 << (32 + c%32)
}

func (w *nameWatch) add(name string) {
	folded := foldName(name)
	if folded == "" {
		return
	}
	w.folded[folded] = true
	w.longestBytes = max(w.longestBytes, len(name))
	for _, spelling := range []string{name, folded, strings.ToUpper(folded)} {
		w.ends[spelling[0]|0x20] |= endBit(spelling[len(spelling)-1])
	}
}

func (w *nameWatch) mayHave(cell []byte) bool {
	return len(cell) > 0 && w.ends[cell[0]|0x20]&endBit(cell[len(cell)-1]) != 0
}

func (w *nameWatch) has(cell []byte) bool {
	if len(cell) > 2*w.longestBytes { // which leaves room for another spelling's spaces
		return false
	}
	if !isASCII(cell) {
		return w.folded[foldName(string(cell))]
	}
	var buffer [64]byte
	folded := buffer[:0]
	for _, c := range cell {
		if letter := foldedASCII[c]; letter >= 0 {
			folded = append(folded, byte(letter))
		}
	}
	return w.folded[string(folded)]
}

func (t *table) setWatch() {
	t.watch = nameWatch{folded: map[string]bool{}}
	for _, c := range t.named {
		t.watch.add(c.choice)
	}
	if t.header != nil {
		for _, name := range t.header.names {
			t.watch.add(name)
		}
	}
}

// takeLaterHeader reports whether the row is a header, and if so reads the rows below by it.
func (t *table) takeLaterHeader() (bool, error) {
	if t.opts.NoHeader || !t.mayBeHeader() {
		return false, nil
	}
	f := &t.fields
	if t.repeatsHeader() {
		t.repeated.add(f.line)
		return true, nil
	}

	names := f.cells()
	known := t.countKnown(names)
	sharesNames := known >= 2 && 2*known >= min(len(names), len(t.watch.folded))
	if !t.opts.lenient {
		return false, t.refuseOtherHeader(names, sharesNames)
	}

	// If a row of another width is mistaken for a header, those below it are unparsed, and still found.
	// One of the same width would hide their keys, and so takes more to show.
	namesKey := namesAny(names, t.named)
	hasOtherWidth := t.header == nil || len(names) != len(t.header.names)
	isSure := (known >= 2 && known == len(names)) || (known >= 3 && known == len(names)-1)
	switch {
	case isSure, hasOtherWidth && (sharesNames || namesKey):
		return true, t.setHeader(names, f.line)
	case namesKey && (sharesNames || !slices.ContainsFunc(names, isUnlikeName)):
		t.doubt(names)
	}
	return false, nil
}

func isUnlikeName(cell string) bool { return cell == "" || strings.ContainsFunc(cell, unicode.IsDigit) }

// mayBeHeader reports whether a cell of the row is a name of the header or of a key, and
// all the others could be names. Most rows are ruled out by their first number.
func (t *table) mayBeHeader() bool {
	f := &t.fields
	hasKnownName := false
	for i := range f.count() {
		cell := trimSpace(f.field(i))
		switch {
		case t.watch.mayHave(cell) && t.watch.has(cell):
			hasKnownName = true
		case len(cell) > 0 && isDigit(cell[0]):
			return false
		}
	}
	if !hasKnownName {
		return false
	}

	for i := range f.count() {
		cell := trimSpace(f.field(i))
		if bytes.IndexByte(cell, '@') > 0 && !t.watch.has(cell) {
			return false
		}
	}
	return true
}

func (t *table) repeatsHeader() bool {
	if t.header == nil || t.header.namedWidth < 2 || t.fields.count() != len(t.header.names) {
		return false
	}
	for i, name := range t.header.names {
		if string(trimSpace(t.fields.field(i))) != name {
			return false
		}
	}
	return true
}

// countKnown returns how many different names of the header or of the keys are among the cells.
func (t *table) countKnown(cells []string) int {
	known := map[string]bool{}
	for _, cell := range cells {
		if folded := foldName(cell); t.watch.folded[folded] {
			known[folded] = true
		}
	}
	return len(known)
}

// refuseOtherHeader stops a strict table, in which all rows have the same columns.
func (t *table) refuseOtherHeader(names []string, sharesNames bool) error {
	if !sharesNames {
		return nil
	}
	return problem(t.fields.line, "this looks like another header (%s) than that of line %d (%s); "+
		"read the files that were joined one at a time, or pass --no-header --first-line %d if it is data",
		listNames(names), t.header.line, listNames(t.header.names), t.header.line+1)
}

// doubt deals with a row that has a key's name in another column, and too little else to show that
// it is a header. It stays data, but so as to hide no key, both columns hold keys from here on.
func (t *table) doubt(names []string) {
	for i, key := range t.opts.keys {
		for _, at := range key.matches(names) {
			cell := keyCell{column: i, at: at}
			if key.named() && !slices.Contains(t.keyCells, cell) {
				t.keyCells = append(t.keyCells, cell)
				t.doubtful = append(t.doubtful, cell)
				t.saved = ""
				t.doubted.add(t.fields.line)
			}
		}
	}
}
