package main

import (
	"bytes"
	"slices"

	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/words"
	"github.com/skipstone/skipstone/lookup/index/files"
)

// The colours of grep.
const (
	fileColour      = "\x1b[35m"
	separatorColour = "\x1b[36m"
	matchColour     = "\x1b[01;31m"
	endColour       = "\x1b[0m"
)

// group is matches and their context, in lines that follow one another.
type group struct {
	key      []byte
	position int
	file     string
	lastLine int64        // that was printed; 0 before the first group
	after    []files.Line // that are not printed yet, since one of them may prove to be a match
}

// printRow prints a match as text, with its context. Each line comes once for a key.
func (p *matchPrinter) printRow(m files.Match) error {
	if p.context > 0 && m.Line > 0 {
		if err := p.printUpTo(m); err != nil {
			return err
		}
	}
	p.beginText(m.Key)
	p.addColoured(fileColour, []byte(m.File))
	p.add("\t")
	p.addLogText(m.Row, m.Key)
	return p.end()
}

// printUpTo prints the context that comes before a match, and keeps that after it.
func (p *matchPrinter) printUpTo(m files.Match) error {
	g := &p.group
	continues := g.position == m.Position && g.file == m.File
	due := len(g.after)
	for continues && due > 0 && g.after[due-1].Number >= m.Line {
		due--
	}
	if err := p.printContext(g.after[:due]); err != nil {
		return err
	}
	g.after = g.after[due:]
	for len(g.after) > 0 && g.after[0].Number == m.Line {
		g.after = g.after[1:]
	}

	first := m.Line
	if len(m.Before) > 0 {
		first = m.Before[0].Number
	}
	if g.lastLine > 0 && (!continues || first > g.lastLine+1) {
		p.line = p.line[:0]
		p.addColoured(separatorColour, []byte("--"))
		if err := p.end(); err != nil {
			return err
		}
	}
	g.key, g.position, g.file = append(g.key[:0], m.Key...), m.Position, m.File
	err := p.printContext(m.Before)
	g.lastLine = m.Line
	for _, line := range m.After {
		g.after = append(g.after, files.Line{Number: line.Number, Text: slices.Clone(line.Text)})
	}
	return err
}

// endGroup prints the context that is left.
func (p *matchPrinter) endGroup() error {
	after := p.group.after
	p.group.after = nil
	return p.printContext(after)
}

// printContext marks lines with a hyphen after the file, as grep does.
func (p *matchPrinter) printContext(lines []files.Line) error {
	for _, line := range lines {
		p.beginText(p.group.key)
		p.addColoured(fileColour, []byte(p.group.file))
		p.addColoured(separatorColour, []byte("-"))
		p.add("\t")
		p.addLogText(line.Text, nil)
		p.group.lastLine = line.Number
		if err := p.end(); err != nil {
			return err
		}
	}
	return nil
}

func (p *matchPrinter) addColoured(colour string, text []byte) {
	if !p.colours {
		p.line = p.appendText(p.line, text, false)
		return
	}
	p.add(colour)
	p.line = appendVisible(p.line, text)
	p.add(endColour)
}

// addLogText adds a line as it stands. On a terminal it is made harmless, and shows the key if there is one.
func (p *matchPrinter) addLogText(text, key []byte) {
	if !p.terminal {
		p.line = append(p.line, text...)
		return
	}
	text = words.WithoutColours(bytes.TrimSuffix(text, []byte("\r")))
	shown := 0
	if p.colours && len(key) > 0 {
		for start, end := range words.Places(text, key, p.ignoreCase) {
			p.line = appendVisible(p.line, text[shown:start])
			p.addColoured(matchColour, text[start:end])
			shown = end
		}
	}
	p.line = appendVisible(p.line, text[shown:])
}

// appendVisible escapes all that a terminal would act on or hide, but for tabs.
func appendVisible(dst, text []byte) []byte {
	for {
		piece, rest, more := bytes.Cut(text, []byte("\t"))
		dst = render.AppendPrintable(dst, piece)
		if !more {
			return dst
		}
		dst = append(dst, '\t')
		text = rest
	}
}
