package front

// The mark of a saved filter. A number is a varint, and a field is a number and
// then so many bytes.
//
//	number  version: 1
//	field   the coverage: see coverage.encode
//	number  how many files follow
//	for each file:
//	  number  its number
//	  number  its size
//	  field   its proof: see identity.go

import (
	"bytes"
	"math"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

const (
	markVersion      = 1
	minIdentityBytes = 3
)

// knownFiles are the files all of whose covered keys a saved filter holds, by number.
type knownFiles map[uint64]identity

func encodeMark(covered *coverage, files []identity) []byte {
	mark := wire.AppendCount(nil, markVersion)
	mark = wire.AppendField(mark, covered.encode())
	mark = wire.AppendCount(mark, len(files))
	for _, file := range files {
		mark = wire.AppendCount(mark, file.number)
		mark = wire.AppendCount(mark, file.sizeBytes)
		mark = wire.AppendField(mark, file.proof)
	}
	return mark
}

// decodeMark refuses a mark that was made under another coverage.
func decodeMark(covered *coverage, mark []byte) (knownFiles, error) {
	d := wire.NewDecoder(mark)
	d.Fail(wire.CheckVersion("table list", d.Uint(math.MaxUint64), markVersion))
	savedCoverage := d.Field(len(mark))

	files := knownFiles{}
	for range d.Count(minIdentityBytes) {
		var file identity
		file.number = d.Uint(math.MaxUint64)
		file.sizeBytes = d.Uint(math.MaxUint64)
		file.proof = string(d.Field(len(mark)))
		files[file.number] = file
	}
	if err := d.Finish(); err != nil {
		return nil, err
	}
	if !bytes.Equal(savedCoverage, covered.encode()) {
		return nil, fault.Invalid("the filter was saved with other Prefixes or another comparer")
	}
	return files, nil
}
