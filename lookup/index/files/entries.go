package files

import (
	"bytes"
	"context"
	"slices"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/words"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
)

// textEntry is given to each part that has text to match by words. A key without a
// word that has an entry may be in any of those parts, and in no other.
var textEntry = []byte("\x00text")

// entrySink takes a file's entries, part by part. Its first error is final.
type entrySink interface {
	Add(part int64, entry []byte) error
}

// reading is what a whole file has besides its entries.
type reading struct {
	profile profile
	text    *textNotes    // nil for Parquet, and for an empty file
	summary input.Summary // of what was read
	reused  bool          // some parts were not read, since the index had them
}

func (r reading) notes() []byte {
	notes := r.profile.append(nil)
	if r.text == nil {
		return notes
	}
	return r.text.append(notes)
}

// indexFile gives w all the entries of an open file.
func (r reader) indexFile(ctx context.Context, f File, h *dataset.Handle, known *ancestors, w *index.FileWriter) (reading, error) {
	e := r.newEntryReader(w)
	if h.SizeBytes == 0 { // it is in no format yet, and may only mark a folder
		return reading{profile: e.profile}, nil
	}
	isParquet, err := r.isParquet(h)
	if err != nil {
		return reading{}, err
	}
	if isParquet {
		return r.readParquet(ctx, f, h, e)
	}

	from, err := known.take(ctx, h)
	if err != nil {
		return reading{}, err
	}
	if kept := from.layout.Kept(); kept > 0 {
		if err := w.Reuse(from.ancestor.indexed(), int64(kept)); err != nil {
			return reading{}, err
		}
		if !from.layout.HasTail() {
			return reading{profile: from.ancestor.profile, text: from.ancestor.text, reused: true}, nil
		}
	}
	return r.readTail(ctx, f, h, from, w)
}

func (r reader) readParquet(ctx context.Context, f File, h *dataset.Handle, e *entryReader) (reading, error) {
	rows, err := input.Scan(ctx, f.Name, h.Bytes(), r.scanOptions(h))
	if err != nil {
		return reading{}, err
	}
	defer rows.Close()
	for rows.Next() {
		if err := e.addRow(rows, rows.Part().Offset); err != nil {
			return reading{}, err
		}
	}
	summary := rows.Summary()
	e.profile.takeSummary(rows.Format(), summary)
	return reading{profile: e.profile, summary: summary}, rows.Err()
}

// readTail reads what follows the parts that a text file inherits, which may be all of it.
func (r reader) readTail(ctx context.Context, f File, h *dataset.Handle, from inheritance, w *index.FileWriter) (reading, error) {
	e := r.newEntryReader(w)
	kept := from.layout.Kept()
	text := &textNotes{before: make([]rowCounts, 1)}
	if kept > 0 {
		text.before = slices.Clone(from.ancestor.text.before[:kept+1])
		e.counts = text.before[kept]
		copy(e.profile.types, from.ancestor.profile.types)
	}

	rows, err := r.textFile(ctx, f, h, from).Cut(ctx, w)
	if err != nil {
		return reading{}, err
	}
	defer rows.Close()
	for rows.Next() {
		if rows.PartNumber() == len(text.before) {
			text.before = append(text.before, e.counts)
		}
		if err := e.addRow(rows.Scanner, int64(rows.PartNumber())); err != nil {
			return reading{}, err
		}
	}
	text.parts, err = rows.Finish()
	if err != nil {
		return reading{}, err
	}
	if text.parts.Parts() > len(text.before) { // the last is empty
		text.before = append(text.before, e.counts)
	}

	summary := rows.Summary()
	if rows.StopsShort() {
		summary.Warnings = append(summary.Warnings, "the gzip stream stops short, as one does that is still being written")
	}
	e.profile.takeSummary(rows.Format(), summary)
	e.profile.rowCounts = e.counts
	return reading{profile: e.profile, text: text, summary: summary, reused: kept > 0}, nil
}

// entryReader turns one file's rows into entries.
type entryReader struct {
	sink       entrySink
	foldsWords bool
	profile    profile
	counts     rowCounts

	textPart int64          // the last part that had text
	words    *words.Entries // nil until there is any
}

func (r reader) newEntryReader(sink entrySink) *entryReader {
	e := &entryReader{sink: sink, foldsWords: r.input.foldsWords()}
	e.profile.types = make([]typeSet, len(r.input.columns()))
	return e
}

func (e *entryReader) addRow(rows *input.Scanner, part int64) error {
	text, isText := rows.Text()
	switch {
	case !isText:
		return e.addKeys(rows, part)
	case rows.Format() != input.Words:
		e.counts.unparsedLines++
	default:
		e.counts.rows += int64(bytes.Count(bytes.TrimSuffix(text, lineFeed), lineFeed)) + 1
	}
	return e.addText(text, part)
}

var lineFeed = []byte{'\n'}

func (e *entryReader) addKeys(rows *input.Scanner, part int64) error {
	e.counts.rows++
	key, ok := rows.NextKey()
	if !ok {
		e.counts.keylessRows++
	}
	for ; ok; key, ok = rows.NextKey() {
		e.profile.types[key.Column].add(key.Type)
		if err := e.sink.Add(part, key.Text); err != nil {
			return err
		}
	}
	return nil
}

func (e *entryReader) addText(text []byte, part int64) error {
	startsPart := e.words == nil || part != e.textPart
	if e.words == nil {
		e.words = words.NewEntries(e.foldsWords)
	}

	var err error
	if startsPart {
		e.textPart = part
		e.words.NextPart()
		err = e.sink.Add(part, textEntry)
	}
	e.words.Add(text, func(entry []byte) { err = e.sink.Add(part, entry) })
	return err
}
