package main

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/skipstone/skipstone/internal/jsonstring"
	"github.com/skipstone/skipstone/lookup/index/files"
)

// matchPrinter prints what find has found.
type matchPrinter struct {
	recordPrinter
	files, count        bool // the flags
	context             int
	withKey             bool // a line of text starts with its key
	colours, ignoreCase bool

	group group // of the last match, if there is context

	// held says that line is an object of JSON that is not closed yet, since only
	// what follows tells whether it is its key's last.
	held    bool
	printed map[string]bool // the files that --files has named
}

// printsMatches reports whether there is more to print than a count for each key.
func (p *matchPrinter) printsMatches() bool { return p.files || !p.count }

func (p *matchPrinter) printMatch(m files.Match) error {
	switch {
	case p.json:
		return p.holdAsJSON(m)
	case p.files && !p.count:
		return p.printFileOnce(m.File)
	case !p.count:
		return p.printRow(m)
	}

	p.beginText(m.Key)
	p.addColoured(fileColour, []byte(m.File))
	p.add("\t")
	p.line = strconv.AppendInt(p.line, m.Rows, 10)
	return p.end()
}

func (p *matchPrinter) beginText(key []byte) {
	p.line = p.line[:0]
	if p.withKey {
		p.begin(key)
		p.add("\t")
	}
}

func (p *matchPrinter) printFileOnce(name string) error {
	if p.printed[name] {
		return nil
	}
	if p.printed == nil {
		p.printed = map[string]bool{}
	}
	p.printed[name] = true
	p.line = p.line[:0]
	p.addColoured(fileColour, []byte(name))
	return p.end()
}

func (p *matchPrinter) holdAsJSON(m files.Match) error {
	if err := p.release(); err != nil {
		return err
	}
	p.held = true
	p.begin(m.Key)
	p.add(`,"found":true,`)
	p.line = appendMember(p.line, "file", []byte(m.File), false)

	switch {
	case p.count:
		p.addNumber("count", m.Rows)
	case m.IsText:
		p.addNumber("line", m.Line)
		p.addLine("row", m.Row)
	case len(m.Row) > 0:
		p.add(`,"row":`)
		p.line = append(p.line, m.Row...)
	}
	if p.context > 0 && m.Line > 0 {
		p.addLines("before", m.Before)
		p.addLines("after", m.After)
	}
	return nil
}

func (p *matchPrinter) addLines(name string, lines []files.Line) {
	p.add(`,"` + name + `":[`)
	for i, line := range lines {
		if i > 0 {
			p.add(",")
		}
		p.line = jsonstring.Append(p.line, bytes.ToValidUTF8(line.Text, []byte("\uFFFD")))
	}
	p.add("]")
}

func (p *matchPrinter) addNumber(name string, n int64) {
	p.add(`,"` + name + `":`)
	p.line = strconv.AppendInt(p.line, n, 10)
}

// addLine adds a line of text as a string. One that is not UTF-8 is also given exactly, in hexadecimal.
func (p *matchPrinter) addLine(name string, text []byte) {
	if !utf8.Valid(text) {
		p.add(",")
		p.line = appendMember(p.line, name, bytes.ToValidUTF8(text, []byte("\uFFFD")), false)
	}
	p.add(",")
	p.line = appendMember(p.line, name, text, false)
}

// release prints the object that is held, if any.
func (p *matchPrinter) release() error {
	if !p.held {
		return nil
	}
	p.held = false
	return p.end()
}

// printAnswer follows the last match of a key.
func (p *matchPrinter) printAnswer(a files.Answer) error {
	isKnown := a.Rows > 0 || a.Absent()
	if !p.json {
		if p.printsMatches() || !isKnown {
			return p.endGroup()
		}
		p.beginText(a.Key)
		p.line = strconv.AppendInt(p.line, a.Rows, 10)
		return p.end()
	}

	if !p.held {
		p.held = true
		p.begin(a.Key)
		if isKnown {
			p.add(`,"found":` + strconv.FormatBool(a.Rows > 0))
		}
		if isKnown && p.count {
			p.addNumber("count", a.Rows)
		}
	}
	if a.Incomplete {
		p.add(`,"incomplete":true`)
	}
	p.add(`,"last":true`)
	return p.release()
}
