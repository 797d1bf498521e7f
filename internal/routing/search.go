package routing

// search finds a target's matches in a page's data. The target's bucket has the
// entries [before, after) of the page's total.
func search(g *geometry, t target, data []byte, before, after, total uint64) Matches {
	// The bucket's part of the code has a zero for each slot and a one for each entry.
	unary := data[bytesFor(total*g.valueBits):]
	from, to := t.bucket*bucketSlots+before, (t.bucket+1)*bucketSlots+after

	// The slot's run of ones starts after the zero that ends the slot before.
	start := from
	if t.slot > 0 {
		start = findZero(unary, from, to, t.slot-1) + 1
	}
	run := load(unary, start)
	count := ones(run &^ (run + 1)) // the trailing ones
	if count >= loadBits {
		count = findZero(unary, from, to, t.slot) - start
	}

	// Of the bucket's bits before the run, t.slot are zeros and the others entries.
	first := before + start - from - t.slot
	m := Matches{values: data, width: g.valueBits, first: first, end: first + count, lowest: t.lowest, limit: g.numbers}
	m.seek()
	return m
}

// Matches yields the numbers that may hold a hash. The zero value has none. It
// stays valid when its page leaves the cache.
type Matches struct {
	values     []byte
	width      uint64 // of a value, in bits
	first, end uint64 // the entries still to yield; the last of them matches
	lowest     uint64 // the value of number 0 with the probe's remainder
	limit      uint64 // the numbers still to yield are below it
}

// Next returns the next number: the highest first, and each once.
func (m *Matches) Next() (number int, ok bool) {
	if m.empty() {
		return 0, false
	}
	m.end--
	m.limit = m.value(m.end) - m.lowest
	m.seek()
	return int(m.limit), true
}

func (m *Matches) empty() bool { return m.first == m.end }

func (m *Matches) value(i uint64) uint64 { return load(m.values, i*m.width) & lowBits(m.width) }

// seek drops the entries whose values are lowest + limit or more, by a binary
// search. If the last one left has a lower remainder than the probe, it drops all.
func (m *Matches) seek() {
	// The first guess is the last entry, which is right however many members
	// hold the key, unless another key shares the slot.
	from := m.first
	guess := m.end - 1
	for from < m.end {
		if m.value(guess) < m.lowest+m.limit {
			from = guess + 1
		} else {
			m.end = guess
		}
		guess = (from + m.end) / 2
	}

	if !m.empty() && m.value(m.end-1) < m.lowest {
		m.end = m.first
	}
}
