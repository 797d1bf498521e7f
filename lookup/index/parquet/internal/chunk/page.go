package chunk

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/skipstone/skipstone/lookup/index/parquet/internal/encoding"
	"github.com/skipstone/skipstone/lookup/index/parquet/internal/meta"
)

const (
	// headerBytes is enough for a page's header, unless its statistics hold long values.
	headerBytes    = 256
	maxHeaderBytes = 64 << 20
)

// storedPage is a page of which only the header has been read.
type storedPage struct {
	meta.PageHeader
	offset int64 // of what follows the header
}

// values returns how many values a data page has, and 0 for any other.
func (p *storedPage) values() int64 {
	switch p.Type {
	case format.DataPage:
		return int64(p.V1.V.Values)
	case format.DataPageV2:
		return int64(p.V2.V.Values)
	default:
		return 0
	}
}

// readHeader reads the header of the next page, and moves past that page.
func (r *Reader) readHeader() (storedPage, error) {
	leftBytes := min(r.window.end-r.offset, maxHeaderBytes)
	for wantedBytes := int64(headerBytes); ; {
		data, err := r.window.from(r.offset, min(wantedBytes, leftBytes))
		if err != nil {
			return storedPage{}, err
		}

		var p storedPage
		n, err := meta.Decode(data, &p.PageHeader)
		cutShort := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		switch {
		case cutShort && int64(len(data)) < leftBytes:
			wantedBytes = 2 * int64(len(data))
			continue
		case err != nil:
			return storedPage{}, fmt.Errorf("the header of a page at offset %d: %w", r.offset, err)
		case p.StoredBytes < 0, p.PlainBytes < 0, p.values() < 0:
			return storedPage{}, errors.New("the header of a page has a negative size")
		}
		p.offset = r.offset + int64(n)
		r.offset = p.offset + int64(p.StoredBytes)
		return p, nil
	}
}

// readBody returns a page's stored bytes, which are valid until the window moves.
func (r *Reader) readBody(p *storedPage, charged *charge) ([]byte, error) {
	if err := charged.add(r.budget, int64(p.PlainBytes), int64(p.StoredBytes)); err != nil {
		return nil, err
	}
	data, err := r.window.from(p.offset, int64(p.StoredBytes))
	if err != nil {
		return nil, err
	}
	data = data[:p.StoredBytes]
	if p.CRC != 0 && crc32.ChecksumIEEE(data) != uint32(p.CRC) {
		return nil, fmt.Errorf("the page at offset %d does not match its checksum", p.offset)
	}
	return data, nil
}

// expandInto decompresses a page's values. Where they are not compressed, it returns stored itself.
func (r *Reader) expandInto(b *buffer, stored []byte, plainBytes int) ([]byte, error) {
	switch {
	case r.pages.Codec == format.Uncompressed:
		return stored, nil
	case plainBytes == 0: // parquet-java stores nothing at all for a page of nulls
		return nil, nil
	case plainBytes < 0:
		return nil, errLength
	}
	plain := b.resize(plainBytes)
	return plain, expand(r.pages.Codec, plain, stored)
}

// dictionary is a chunk's dictionary page, once it has been read.
type dictionary struct {
	values *encoding.Dictionary
	// verdicts says of each value whether NextKept's function keeps it. It is nil until that is asked.
	verdicts *encoding.Dictionary
	keepsAny bool

	buffer buffer
	charge charge
}

func (r *Reader) openDictionary(p *storedPage) error {
	header := p.Dictionary.V
	switch {
	case r.dictionary.values != nil:
		return errors.New("a column has two dictionaries")
	case !p.Dictionary.Valid:
		return errors.New("a dictionary page has no header of its kind")
	case header.Encoding != format.Plain && header.Encoding != encoding.OldDictionary:
		return fmt.Errorf("%w: the encoding %d (%s) for a dictionary", errors.ErrUnsupported, header.Encoding, header.Encoding)
	}

	stored, err := r.readBody(p, &r.dictionary.charge)
	if err != nil {
		return err
	}
	plain, err := r.expandInto(&r.dictionary.buffer, stored, int(p.PlainBytes))
	if err != nil {
		return err
	}
	if r.pages.Codec == format.Uncompressed { // it must outlast the window
		plain = r.dictionary.buffer.resize(len(stored))
		copy(plain, stored)
	}
	r.window.dropBefore(r.offset)

	if r.column.Type.Kind == format.ByteArray {
		startsBytes := min(4*int64(header.Values), int64(len(plain)))
		if err := r.dictionary.charge.add(r.budget, startsBytes, 0); err != nil {
			return err
		}
	}
	r.dictionary.values, err = encoding.NewDictionary(r.column.Type, plain, int(header.Values))
	return err
}

// dataPage is the page that is being read.
type dataPage struct {
	left                     int64 // values whose levels have not been read
	repetitions, definitions encoding.Runs

	encoding format.Encoding
	encoded  []byte
	// decoder is made for the first value that is not null, since a page of
	// nulls may lack even the header of its encoding.
	decoder encoding.Decoder
	ahead   lookahead

	buffer buffer
	charge charge
}

func (r *Reader) openData(p *storedPage) error {
	r.page.charge.refund(r.budget)
	r.page.decoder = nil
	r.page.encoded = nil
	stored, err := r.readBody(p, &r.page.charge)
	if err != nil {
		return err
	}

	if p.Type == format.DataPage {
		err = r.splitV1(p, stored)
	} else {
		err = r.splitV2(p, stored)
	}
	if err != nil {
		return err
	}
	r.page.left = p.values()
	r.page.ahead = lookahead{definitions: r.page.definitions, row: r.rows, endRow: r.rows + p.values(), kept: -1}
	return nil
}

// splitV1 finds a page's two kinds of levels, and its values.
func (r *Reader) splitV1(p *storedPage, stored []byte) error {
	header, page := p.V1.V, &r.page
	rest, err := r.expandInto(&page.buffer, stored, int(p.PlainBytes))
	if err != nil {
		return err
	}
	if r.pages.Codec != format.Uncompressed {
		r.window.dropBefore(r.offset)
	}

	page.repetitions, rest, err = encoding.CutLevels(header.RepetitionEncoding, rest, r.column.MaxRepetition, int(header.Values))
	if err != nil {
		return err
	}
	page.definitions, rest, err = encoding.CutLevels(header.DefinitionEncoding, rest, r.column.MaxDefinition, int(header.Values))
	page.encoding = header.Encoding
	page.encoded = rest
	return err
}

// splitV2 is splitV1 for a page whose header has the lengths of its levels.
func (r *Reader) splitV2(p *storedPage, stored []byte) (err error) {
	header, page := p.V2.V, &r.page
	levelsBytes := int64(header.RepetitionBytes) + int64(header.DefinitionBytes)
	if header.RepetitionBytes < 0 || header.DefinitionBytes < 0 || levelsBytes > int64(len(stored)) {
		return errors.New("a page ends within its levels")
	}
	page.repetitions = encoding.NewLevels(stored[:header.RepetitionBytes], r.column.MaxRepetition)
	page.definitions = encoding.NewLevels(stored[header.RepetitionBytes:levelsBytes], r.column.MaxDefinition)

	page.encoding = header.Encoding
	page.encoded = stored[levelsBytes:]
	// Compressed bytes would pass for numbers, so a header that denies compression is
	// believed only if its sizes agree, and its writer is not known to get that wrong.
	saysPlain := header.Compressed.Valid && !header.Compressed.V
	isPlain := saysPlain && p.StoredBytes == p.PlainBytes && !r.window.source.AlwaysCompressed
	if !isPlain {
		page.encoded, err = r.expandInto(&page.buffer, page.encoded, int(int64(p.PlainBytes)-levelsBytes))
	}
	return err
}

// newDecoder returns a decoder before the first value of the open page.
func (r *Reader) newDecoder(values *encoding.Dictionary) (decoder encoding.Decoder, err error) {
	page, t := &r.page, r.column.Type
	if page.encoding == format.ALP {
		if err := page.charge.add(r.budget, encoding.ALPBytes(t, page.encoded), 0); err != nil {
			return nil, err
		}
		page.encoded, err = encoding.ExpandALP(t, page.encoded)
		if err != nil {
			return nil, err
		}
		page.encoding = format.Plain
	}
	return encoding.NewDecoder(page.encoding, t, page.encoded, values)
}
