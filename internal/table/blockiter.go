package table

import "bytes"

// blockIter steps through one block. The zero value has no records.
type blockIter struct {
	columns
	next    int  // the number of the record that step moves to
	damaged bool // why reset or step failed, if not for the end of the block

	// The current record.
	key     []byte // always starts with the prefix
	value   []byte
	deleted bool

	expanded []byte // holds the value, in a block of deltas
}

// reset moves before the first record of b, and reports whether its header is sound.
func (it *blockIter) reset(b Block) bool {
	it.next = 0
	it.damaged = !it.parse(b)
	if it.damaged {
		it.exhaust()
		return false
	}
	it.key = append(it.key[:0], it.prefix...)
	return true
}

func (it *blockIter) records() int { return len(it.tags) }

// exhaust leaves the iterator no more records.
func (it *blockIter) exhaust() { it.tags = nil }

// step moves to the next record. It fails at the end, or on damage.
func (it *blockIter) step() bool {
	if it.next >= it.records() {
		return false
	}
	suffix, suffixOK := it.suffixes.item(it.next)
	value, valueOK := it.values.item(it.next)
	if valueOK && it.deltas && len(value) > 0 {
		it.expanded, valueOK = appendExpanded(it.expanded[:0], it.base, value)
		value = it.expanded
	}
	it.deleted = it.isTombstone(it.next)

	withinLimits := len(it.prefix)+len(suffix) <= MaxKeyBytes && len(value) <= MaxValueBytes
	if !suffixOK || !valueOK || !withinLimits || (it.deleted && len(value) > 0) {
		it.damaged = true
		return false
	}

	it.key = append(it.key[:len(it.prefix)], suffix...)
	it.value = value
	it.next++
	return true
}

// stepTo moves to record i. It fails on damage.
func (it *blockIter) stepTo(i int) bool {
	it.next = i
	return it.step()
}

// seek makes the next step land on the first key at or above target, or fail on damage.
func (it *blockIter) seek(target []byte) {
	low := 0
	high := it.records()
	for low < high {
		middle := (low + high) / 2
		if !it.stepTo(middle) {
			return
		}
		if bytes.Compare(it.key, target) < 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	it.next = low
}
