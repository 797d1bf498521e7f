package files

import (
	"context"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/words"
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
	parts   []input.Part // of text, after the first
	summary input.Summary
}

func (r reading) notes() []byte { return appendParts(r.profile.append(nil), r.parts) }

// readEntries gives all the entries of an open file to a sink.
func (r reader) readEntries(ctx context.Context, f File, h *dataset.Handle, sink entrySink) (reading, error) {
	e := &entryReader{sink: sink, foldsWords: r.input.foldsWords()}
	e.profile.types = make([]typeSet, len(r.input.columns()))
	if h.SizeBytes == 0 { // it is in no format yet, and may only mark a folder
		return e.reading, nil
	}

	rows, err := input.Scan(ctx, f.Name, h.Bytes(), r.scanOptions(h))
	if err != nil {
		return reading{}, err
	}
	defer rows.Close()
	if err := e.addRows(rows); err != nil {
		return reading{}, err
	}

	e.summary = rows.Summary()
	e.profile.takeSummary(rows.Format(), e.summary)
	if rows.Format() == input.Parquet {
		e.parts = nil // its row groups need no table
	}
	return e.reading, nil
}

// entryReader turns one file's rows into entries.
type entryReader struct {
	reading
	sink       entrySink
	foldsWords bool

	part        int64
	partHasText bool
	words       *words.Entries // nil until there is text
}

func (e *entryReader) addRows(rows *input.Scanner) error {
	for rows.Next() {
		if part := rows.Part(); part.Offset != e.part {
			e.parts = append(e.parts, part)
			e.part = part.Offset
			e.partHasText = false
		}

		var err error
		if text, isText := rows.Text(); isText {
			err = e.addText(text)
		} else {
			err = e.addKeys(rows)
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

func (e *entryReader) addKeys(rows *input.Scanner) error {
	for {
		key, ok := rows.NextKey()
		if !ok {
			return nil
		}
		e.profile.types[key.Column].add(key.Type)
		if err := e.sink.Add(e.part, key.Text); err != nil {
			return err
		}
	}
}

func (e *entryReader) addText(text []byte) error {
	if e.words == nil {
		e.words = words.NewEntries(e.foldsWords)
	}

	var err error
	if !e.partHasText {
		e.partHasText = true
		e.words.NextPart()
		err = e.sink.Add(e.part, textEntry)
	}
	e.words.Add(text, func(entry []byte) { err = e.sink.Add(e.part, entry) })
	return err
}
