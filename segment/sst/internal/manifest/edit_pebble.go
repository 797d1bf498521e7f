package manifest

// Pebble's own tags in an edit.
const (
	tagExcision            = 10
	tagMarkedForCompaction = 11
	tagTableWithRangeKeys  = 104
	tagNewBacking          = 105
	tagDeletedBacking      = 106
	tagNewBlobFile         = 107
	tagDeletedBlobFile     = 108
)

// Pebble's own optional fields of a table. None can be skipped.
const (
	optionVirtual         = 66
	optionSyntheticPrefix = 67
	optionSyntheticSuffix = 68
	optionBlobs           = 69
	optionBlobsWithSizes  = 70
)

// backing is a file that is behind virtual tables.
type backing struct {
	file      uint64
	sizeBytes int64
}

func (d *editDecoder) readPebbleField(tag uint64) (known bool) {
	switch tag {
	case tagExcision: // only a record: the same edit replaces the tables that it cut
		d.text()         // the start
		d.text()         // the end
		d.skipNumbers(2) // whether that is left out, and a sequence number
	case tagMarkedForCompaction:
		d.skipNumbers(2) // a level and a table
	case tagTableWithRangeKeys:
		return d.readTable(tag)
	case tagNewBacking:
		file := d.number()
		d.backings = append(d.backings, backing{file: file, sizeBytes: d.fields.Size()})
	case tagDeletedBacking:
		d.number()
	case tagNewBlobFile:
		d.number() // the ID, which outlives a rewrite of the file
		file := d.number()
		d.addedBlobs = append(d.addedBlobs, Blob{File: file, SizeBytes: d.fields.Size()})
		d.skipNumbers(2) // the size of the values, and a time
	case tagDeletedBlobFile:
		d.number() // the ID
		d.deletedBlobs = append(d.deletedBlobs, d.number())
	default:
		return false
	}
	return true
}

func (d *editDecoder) readPebbleOption(option uint64, t *Table) (known bool) {
	switch option {
	case optionVirtual:
		t.Virtual = true
		t.File = d.number()
	case optionSyntheticPrefix, optionSyntheticSuffix:
		if len(d.text()) > 0 {
			t.Rewritten = true
		}
	case optionBlobs:
		d.skipBlobReferences(2) // an ID and a size
	case optionBlobsWithSizes:
		d.skipBlobReferences(3) // also the size in the backing file
	default:
		return false
	}
	return true
}

func (d *editDecoder) skipBlobReferences(numbersEach uint64) {
	d.number() // their depth
	references := d.fields.Uint(maxEditBytes)
	d.skipNumbers(references * numbersEach)
}
