package parquet

// Key is one key of a row.
type Key struct {
	// Column is the position of its column among the cursor's. At 32 bits, the compiler keeps a Key in registers.
	Column int32
	// Type is that of its column, except in a VARIANT, where each value has its own.
	Type KeyType
	Text []byte
}

// rowKeys is the keys of one row, end to end.
type rowKeys struct {
	text []byte
	ends []keyEnd
}

// keyEnd is small, since a row may have millions.
type keyEnd struct {
	offset  int32
	column  uint16
	keyType KeyType
}

func (k *rowKeys) reset() {
	k.text = k.text[:0]
	k.ends = k.ends[:0]
}

func (k *rowKeys) at(i int) Key {
	var start int32
	if i > 0 {
		start = k.ends[i-1].offset
	}
	end := k.ends[i]
	return Key{Column: int32(end.column), Type: end.keyType, Text: k.text[start:end.offset:end.offset]}
}

// add adds the key of a value, if it has one.
func (k *rowKeys) add(column int, t *scalarType, value []byte) error {
	if err := t.checkLength(value, len(k.text)); err != nil {
		return err
	}
	if len(k.ends) == maxRowValues {
		return errManyValues
	}
	text, isKey := t.appendKey(withRoom(k.text, len(value)+shortValueBytes), value)
	if isKey {
		k.text = text
		k.ends = append(withRoom(k.ends, 1), keyEnd{offset: int32(len(text)), column: uint16(column), keyType: t.key})
	}
	return nil
}

// keySource reads one Column's keys, a row at a time.
type keySource struct {
	column   *Column
	position int // among the cursor's columns
	keys     *rowKeys

	// Where the schema settles the path, root is the leaf, and all its values are
	// keys. Otherwise it is the top-level field, and the walker has a selector.
	root   *node
	walker *walker
	taken  takenValue

	keep func(value []byte) bool // what the cursor prefers
}

// takenValue is the last value of a leaf.
type takenValue struct {
	bytes  []byte
	isNull bool
}

func newKeySource(c *Column, position int, chunks *chunkSet, keys *rowKeys) (s *keySource, err error) {
	s = &keySource{column: c, position: position, keys: keys}
	if !c.route.byRow && !c.inDocument() {
		s.root, err = openNode(c.route.end(), chunks)
		return s, err
	}
	s.walker = &walker{}
	s.walker.visitor = &selector{source: s, path: c.fold.of(c.Path())}
	s.root, err = openRoute(c.route.fields, chunks)
	return s, err
}

// openRoute opens the columns below the last of some fields, and the keys of the maps on the way.
func openRoute(fields []*field, chunks *chunkSet) (*node, error) {
	d := fields[0]
	if len(fields) == 1 {
		if d.shape == group { // a variant without its annotation
			d = new(*d)
			d.shape = variant
		}
		return openNode(d, chunks)
	}

	n := &node{field: d}
	if d.shape == mapEntry {
		keys, err := openNode(d.children[0], chunks)
		if err != nil {
			return nil, err
		}
		n.add(keys)
	}
	child, err := openRoute(fields[1:], chunks)
	if err != nil {
		return nil, err
	}
	n.add(child)
	return n, nil
}

// holdsValueOf reports whether s.taken is all that the current row has of a top-level field.
func (s *keySource) holdsValueOf(d *field) bool {
	return s.walker == nil && s.root.field == d && !d.repeated
}

// prefer sets s.keep. It returns false for a source that has to read every row.
func (s *keySource) prefer(wantedIn func(KeyType) func(key []byte) bool) bool {
	if s.walker != nil || s.root.MaxRepetition > 0 {
		return false
	}
	t := &s.root.scalar
	wanted := wantedIn(t.key)
	if t.isString() {
		s.keep = wanted
		return true
	}

	var text []byte
	s.keep = func(value []byte) (isKey bool) {
		if t.checkLength(value, 0) != nil {
			return true // so that reading its row reports the limit
		}
		text, isKey = t.appendKey(text[:0], value)
		return isKey && wanted(text)
	}
	return true
}

// nextKept returns the first row, from the next one on, that s.keep may accept.
func (s *keySource) nextKept() (int64, error) { return s.root.readers[0].NextKept(s.keep) }

// readRow adds the keys of the next row.
func (s *keySource) readRow() error {
	if s.walker != nil {
		return s.selectInRow()
	}
	if s.root.MaxRepetition == 0 {
		return s.readValue()
	}

	for range maxRowValues {
		if err := s.readValue(); err != nil {
			return err
		}
		more, err := s.root.readers[0].Continues(1)
		if err != nil || !more {
			return err
		}
	}
	return errManyValues
}

func (s *keySource) readValue() (err error) {
	s.taken.bytes, s.taken.isNull, err = s.root.readers[0].Take()
	if err != nil || s.taken.isNull {
		return err
	}
	return s.keys.add(s.position, &s.root.scalar, s.taken.bytes)
}

func (s *keySource) selectInRow() error {
	s.walker.values = 0
	s.walker.visitor.begin('{')
	if err := s.walker.visitor.name(s.root.member); err != nil {
		return err
	}
	err := s.walker.field(s.root)
	s.walker.visitor.end('}')
	return err
}
