package files

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/skipstone/skipstone/lookup/index/files/internal/spool"
)

// output takes hits in the order of the files, and visits them in the order of the keys.
// Those of the first key need not wait. It is for the caller's goroutine.
type output struct {
	keys  *keySet
	opts  FindOptions
	visit func(Match) error

	rows      []int64       // of each key, by its number
	full      []atomic.Bool // whether each has reached the limit; readers look at it too
	fullKeys  int
	fileNames []string      // of the files with a hit; the last is the present one
	counted   map[int]int64 // the present file's rows of each key, if the search counts

	waiting *spool.Sorter // by position: a file's index in fileNames, and a hit
	record  []byte
}

func newOutput(keys *keySet, opts FindOptions, visit func(Match) error) *output {
	return &output{
		keys:    keys,
		opts:    opts,
		visit:   visit,
		rows:    make([]int64, len(keys.distinct)),
		full:    make([]atomic.Bool, len(keys.distinct)),
		waiting: spool.NewSorter(opts.memoryBytes() / sorterShare),
	}
}

func (o *output) close() { o.waiting.Close() }

// satisfied reports whether no key needs another row.
func (o *output) satisfied() bool { return o.fullKeys == len(o.rows) }

// found counts the positions whose key has a row.
func (o *output) found() int64 {
	var found int64
	for _, number := range o.keys.numbers {
		found += min(o.rows[number], 1)
	}
	return found
}

func (o *output) add(file string, h *hit) error {
	if o.full[h.key].Load() {
		return nil
	}
	o.rows[h.key]++
	if o.rows[h.key] == o.opts.Limit {
		o.full[h.key].Store(true)
		o.fullKeys++
	}
	if o.visit == nil {
		return nil
	}

	if len(o.fileNames) == 0 || o.fileNames[len(o.fileNames)-1] != file {
		o.fileNames = append(o.fileNames, file)
	}
	if !o.opts.Count {
		return o.route(h)
	}
	if o.counted == nil {
		o.counted = map[int]int64{}
	}
	o.counted[h.key]++
	return nil
}

// endFile follows a file's last hit.
func (o *output) endFile() error {
	for key, rows := range o.counted {
		if err := o.route(&hit{key: key, rows: rows}); err != nil {
			return err
		}
	}
	o.counted = nil
	return nil
}

// route visits a hit of the present file, or keeps it, for each position of its key.
func (o *output) route(h *hit) error {
	file := len(o.fileNames) - 1
	position := o.keys.first[h.key]
	for {
		var err error
		if position == 0 {
			err = o.visitHit(position, file, h)
		} else {
			o.record = h.append(binary.AppendUvarint(o.record[:0], uint64(file)))
			err = o.waiting.Add(position, o.record)
		}

		position = o.keys.following[position]
		if err != nil || position == 0 {
			return err
		}
	}
}

func (o *output) visitHit(position, file int, h *hit) error {
	match := Match{Key: o.keys.distinct[h.key], Position: position, File: o.fileNames[file], Rows: h.rows}
	if o.opts.wantsRows() {
		match.Row = h.row
		match.IsText = h.isText
		match.Line = h.line
		match.Before, match.After = h.before, h.after
	}
	return o.visit(match)
}

// finish visits the hits that have waited, and answers every key.
func (o *output) finish(incomplete bool) error {
	answered := 0
	answerBefore := func(end int) error {
		for ; answered < end && o.opts.Answered != nil; answered++ {
			number := o.keys.numbers[answered]
			answer := Answer{Key: o.keys.distinct[number], Position: answered, Rows: o.rows[number], Incomplete: incomplete}
			if err := o.opts.Answered(answer); err != nil {
				return err
			}
		}
		return nil
	}

	err := o.waiting.Each(func(position int, record []byte) error {
		if err := answerBefore(position); err != nil {
			return err
		}
		file, fileBytes := binary.Uvarint(record)
		var h hit
		h.parse(record[fileBytes:])
		return o.visitHit(position, int(file), &h)
	})
	if err != nil {
		return err
	}
	return answerBefore(len(o.keys.numbers))
}
